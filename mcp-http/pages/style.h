#pragma once

namespace sandy::front::pages {

inline constexpr char kStyleSheet[] =
    ":root{color-scheme:light dark;--ink:#1c2128;--dim:#57606a;--page:#fff;--panel:#f5f6f8;"
    "--rule:#d5dae0;--link:#0a58ca;--warn:#8a4200;--lit:#fff6dc;--yes:#17753f;--no:#b4232c}"
    "@media (prefers-color-scheme:dark){:root{--ink:#e4e8ed;--dim:#9aa4af;--page:#12161b;"
    "--panel:#1b2129;--rule:#343d48;--link:#7db4ff;--warn:#f0b264;--lit:#2e2812;--yes:#5fd08c;"
    "--no:#ff8f8f}}"
    // The frame and its text.
    "*{box-sizing:border-box}"
    "body{margin:0 auto;padding:0 1rem 4rem;max-width:52rem;background:var(--page);"
    "color:var(--ink);font:1rem/1.5 system-ui,sans-serif;overflow-wrap:anywhere}"
    "header{display:flex;flex-wrap:wrap;align-items:center;gap:0 1.1rem;padding:.4rem 0;"
    "border-bottom:1px solid var(--rule)}header a{padding:.6rem 0}"
    "header a:first-child{font-weight:700;color:var(--ink)}header form{margin-left:auto}"
    "footer{margin-top:3rem;padding-top:.75rem;border-top:1px solid var(--rule)}"
    "h1{font-size:1.5rem;line-height:1.25;margin:1.5rem 0 .75rem}"
    "h2{font-size:1.15rem;margin:2rem 0 .6rem}h3{font-size:.92rem;margin:1.25rem 0 .4rem}"
    "a{color:var(--link);text-decoration:none}a:hover{text-decoration:underline}"
    "small,footer,.none{color:var(--dim)}small,footer{font-size:.87rem}"
    ".notice{margin:.6rem 0;padding:.6rem .8rem;border-radius:6px;background:var(--lit)}"
    ".notice strong{color:var(--warn)}"
    ".state{padding:.1rem .55rem;border:1px solid;border-radius:1rem;font-size:.8rem;"
    "font-weight:600;white-space:nowrap;color:var(--dim)}.state.pending{color:var(--warn)}"
    ".state.approved,.state.applied{color:var(--yes)}.state.denied,.state.failed{color:var(--no)}"
    // Lists.
    "ul{margin:0;padding:0;list-style:none;border:1px solid var(--rule);border-radius:8px}"
    "li{display:flex;flex-wrap:wrap;align-items:center;gap:.2rem 1rem;padding:.65rem .85rem}"
    "li+li{border-top:1px solid var(--rule)}li>div{flex:1 1 14rem}"
    "li>div>a{display:block;font-weight:600}li small{display:block}"
    ".links{display:flex;gap:1.25rem;margin:0;font-size:.9rem}.links a{padding:.3rem 0}"
    // An approval. Each line of quoted text has a mark, which a wrapped line's rest lacks.
    "dl{display:grid;grid-template-columns:5rem minmax(0,1fr);gap:.25rem .6rem;margin:.75rem 0;"
    "font-size:.92rem}dt{color:var(--dim)}dd{margin:0;white-space:break-spaces}"
    ".quoted{padding:.5rem .6rem;border-radius:6px;background:var(--panel);"
    "font:.82rem/1.5 ui-monospace,Menlo,Consolas,monospace;font-variant-ligatures:none}"
    ".quoted div{position:relative;min-height:1.5em;padding-left:2ch}"
    ".quoted div::before{content:'\\203a';position:absolute;left:0;color:var(--link)}"
    // Forms.
    "label{display:block;margin:.75rem 0 .3rem}"
    "textarea{display:block;width:100%;padding:.5rem;border:1px solid var(--rule);"
    "border-radius:6px;background:var(--page);color:inherit;font:inherit}"
    "button{padding:.6rem 0;border:0;background:none;color:var(--link);font:inherit;cursor:pointer}"
    ".choices{display:flex;gap:1rem;margin-top:1rem}"
    ".choices button{flex:1;max-width:14rem;padding:.7rem;border:1px solid;border-radius:6px;"
    "font-weight:600;color:var(--no)}"
    ".choices [value=approve]{border-color:var(--yes);background:var(--yes);color:var(--page)}";

}  // namespace sandy::front::pages
