#pragma once

#include <absl/strings/string_view.h>

namespace sandy::report {

// A style sheet can hide a claim or add one, so it is part of the format.
inline constexpr absl::string_view kStyleSheet =
    ":root{color-scheme:light dark;--ink:#1c2128;--dim:#57606a;--page:#fff;--panel:#f5f6f8;"
    "--rule:#d5dae0;--link:#0a58ca;--warn:#8a4200;--lit:#fff6dc;"
    "--s1:#0a64d8;--s2:#d1520a;--s3:#1a8a4a;--s4:#9a48d0;--s5:#8a7400;--s6:#c92f6c}"
    "@media screen and (prefers-color-scheme:dark){:root{--ink:#e4e8ed;--dim:#9aa4af;"
    "--page:#12161b;--panel:#1b2129;--rule:#343d48;--link:#7db4ff;--warn:#f0b264;--lit:#2e2812;"
    "--s1:#6cb0ff;--s2:#ff9a5c;--s3:#5fd08c;--s4:#c999f5;--s5:#e0c94a;--s6:#ff85b3}}"
    // Text.
    "body{margin:0 auto;padding:2rem 1.25rem 4rem;max-width:58rem;background:var(--page);"
    "color:var(--ink);font:1rem/1.55 system-ui,sans-serif;overflow-wrap:anywhere}"
    "h1{font-size:1.8rem;line-height:1.25;margin:0 0 .75rem}"
    "h2{font-size:1.3rem;margin:2.25rem 0 .6rem;padding-bottom:.3rem;"
    "border-bottom:1px solid var(--rule)}"
    "h3{font-size:1.05rem;margin:1.5rem 0 .5rem}p{margin:.5rem 0}"
    "a{color:var(--link)}a[href^='#']{text-decoration:none;white-space:nowrap}"
    "code,pre{font-family:ui-monospace,Menlo,Consolas,monospace;font-size:.87em}"
    "pre{white-space:pre-wrap;tab-size:4;overflow:auto;max-height:32rem;margin:.5rem 0;"
    "padding:.6rem .85rem;background:var(--panel);border-radius:6px}pre code{font-size:1em}"
    "ul,ol{padding-left:1.4rem;margin:.5rem 0}li{margin:.35rem 0}"
    "header,.aside{font-size:.87rem;color:var(--dim)}header p{margin:.1rem 0}"
    "header+p{font-size:1.05rem;margin-top:.9rem}body>ul strong{color:var(--warn)}"
    ".warning{padding:.4rem .7rem;border-radius:6px;background:var(--lit);font-size:.92rem}"
    ".warning strong{color:var(--warn)}"
    // The author's own words.
    ".prose{margin:.6rem 0;padding:.3rem 1rem;border-left:4px dotted var(--rule);overflow:hidden}"
    ".prose h3,.prose h4,.prose h5{margin:.8rem 0 .3rem}"
    "blockquote{margin:.5rem 0;padding-left:1rem;border-left:3px solid var(--rule)}"
    // Findings and changes.
    "article{margin:.75rem 0;padding:.7rem 1rem;border:1px solid var(--rule);"
    "border-left:4px solid var(--link);border-radius:6px;scroll-margin:4rem}"
    "article.change{border-left-color:var(--warn)}article:target{outline:2px solid var(--link)}"
    "article>h4{margin:0;font-size:.78rem;letter-spacing:.04em;text-transform:uppercase;"
    "color:var(--dim)}"
    "p.claim{margin:.15rem 0 .3rem;font-size:1.08rem;font-weight:600;white-space:pre-wrap;"
    "overflow:hidden}del{color:var(--dim)}"
    "summary{cursor:pointer;padding:.2rem 0;font-size:.9rem;color:var(--link)}"
    "summary strong{font-weight:600}.exhibit{font-size:.9rem;overflow:hidden}"
    // Tables and charts.
    "table{display:block;overflow-x:auto;margin:.5rem 0;border-collapse:collapse;font-size:.85rem}"
    "th,td{padding:.3rem 1rem .3rem 0;text-align:left;vertical-align:top;max-width:26rem;"
    "overflow-wrap:break-word;border-bottom:1px solid var(--rule)}"
    "th{color:var(--dim);white-space:nowrap}.sources code{word-break:break-all}"
    ".sources td:has(code){min-width:7rem}.sources td:not(:has(code)){white-space:nowrap}"
    "svg{display:block;width:100%;max-width:50rem;margin:.5rem 0}"
    "text{fill:var(--dim);font-size:12px}"
    "polyline{fill:none;stroke:var(--s);stroke-width:2;stroke-linejoin:round;"
    "vector-effect:non-scaling-stroke}.grid{--s:var(--rule);stroke-width:1}"
    ".s1,.legend tr:nth-child(1){--s:var(--s1)}.s2,.legend tr:nth-child(2){--s:var(--s2)}"
    ".s3,.legend tr:nth-child(3){--s:var(--s3)}.s4,.legend tr:nth-child(4){--s:var(--s4)}"
    ".s5,.legend tr:nth-child(5){--s:var(--s5)}.s6,.legend tr:nth-child(6){--s:var(--s6)}"
    ".legend td:first-child{position:relative;padding-left:1.45rem}"
    ".legend td:first-child::before{content:'';position:absolute;left:0;top:.9rem;width:1rem;"
    "border-top:3px solid var(--s)}"
    "@media screen and (max-width:36rem){body{padding:1.25rem .75rem}h1{font-size:1.45rem}"
    "article,.prose{padding-inline:.65rem}text{font-size:22px}}"
    "@media print{body{padding:0;max-width:none;font-size:10.5pt}pre{max-height:none}"
    "details::details-content{content-visibility:visible}details.repeat{display:none}"
    "summary{list-style:none;color:var(--ink)}body>details>summary{display:none}"
    "table{display:table;font-size:.75rem}td{overflow-wrap:anywhere}th{white-space:normal}"
    ".exhibit td:first-child{min-width:9rem}"
    "h2,h3,h4,summary,.claim,h2+p{break-after:avoid}svg,tr{break-inside:avoid}}";

}  // namespace sandy::report
