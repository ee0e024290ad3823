#pragma once

#include <absl/strings/string_view.h>

namespace sandy::report::format1 {

// A style sheet can hide a claim or add one, so the reader accepts no other.
inline constexpr absl::string_view kStyle =
    ":root{color-scheme:light dark;--ink:#1c2128;--dim:#57606a;--page:#fff;--panel:#f5f6f8;"
    "--rule:#d5dae0;--link:#0a58ca;--warn:#9a4a00;--lit:#fff3c4}"
    "@media (prefers-color-scheme:dark){:root{--ink:#e4e8ed;--dim:#9aa4af;--page:#12161b;"
    "--panel:#1b2129;--rule:#343d48;--link:#7db4ff;--warn:#f0b264;--lit:#3d3514}}"
    "body{margin:0 auto;padding:2rem 1.25rem 4rem;max-width:70rem;background:var(--page);"
    "color:var(--ink);font:1rem/1.55 system-ui,sans-serif;overflow-wrap:anywhere}"
    "h1{font-size:1.8rem;line-height:1.25;margin:0 0 1rem}"
    "h2{font-size:1.3rem;margin:2.25rem 0 .75rem;padding-bottom:.3rem;"
    "border-bottom:1px solid var(--rule)}"
    "h3{font-size:1.05rem;margin:1.5rem 0 .5rem}"
    "a{color:var(--link);text-decoration:none;white-space:nowrap}a:hover{text-decoration:underline}"
    "code,pre{font-family:ui-monospace,Menlo,Consolas,monospace;font-size:.87em}"
    "pre,.claim{white-space:pre-wrap;tab-size:4;overflow:hidden;margin:1rem 0 0;"
    "padding:.6rem .85rem;background:var(--panel);border-radius:6px}"
    ".claim{border-left:3px solid var(--link)}"
    "sup{margin-left:.4em;font:600 .8rem/0 system-ui,sans-serif}"
    ".source,.source+p:not([class]),.source+p:not([class])+p:not([class])"
    "{margin:.3rem 0 0 1rem;font-size:.87rem;color:var(--dim)}"
    "blockquote{margin:0;padding-left:1rem;border-left:3px solid var(--rule);color:var(--dim)}"
    "blockquote p{margin:.2rem 0}blockquote strong{color:var(--ink);font-weight:600}"
    "ul{padding-left:1.25rem}li{margin:.5rem 0}li pre{margin-top:.35rem}"
    "body>p strong,li strong{color:var(--warn)}"
    "table{width:100%;border-collapse:collapse;font-size:.85rem}"
    "th,td{padding:.45rem .6rem;text-align:left;vertical-align:top;"
    "border-bottom:1px solid var(--rule)}"
    "th{color:var(--dim);white-space:nowrap}td{min-width:5.5rem}td:first-child{min-width:0}"
    "td:nth-last-child(2){white-space:nowrap}td:last-child{min-width:0}"
    "@media (min-width:70rem){td:nth-child(3){min-width:14.5rem}td:nth-child(2){min-width:7rem}}"
    ".claim:target,tr:target{background:var(--lit)}:target{scroll-margin:30vh}"
    "@media (max-width:56rem){body{padding-top:1.25rem}h1{font-size:1.45rem}thead{display:none}"
    "table,tbody,tr,td{display:block}tr{padding:.5rem 0;border-bottom:1px solid var(--rule)}"
    "td{position:relative;border:0;padding:.1rem 0 .1rem 7.75rem}"
    "td::before{content:attr(data-label);position:absolute;left:0;color:var(--dim)}}";

}  // namespace sandy::report::format1
