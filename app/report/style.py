"""The report's look, light and dark."""

STYLE = """
:root { color-scheme: light dark; --page: #f7f6f3; --card: #fff; --ink: #22252a; --soft: #656a73; --line: #e4e2dc;
  --warn: #8a5200; --warn-page: #fdf3df; --light: 62%; --chroma: .125; }
@media (prefers-color-scheme: dark) { :root { --page: #16181c; --card: #1f2228; --ink: #e6e7ea; --soft: #9ba1ab;
  --line: #32363e; --warn: #f0c274; --warn-page: #372d1b; --light: 73%; --chroma: .11; } }
[style*="--hue"] { --own: oklch(calc(var(--light) + var(--step)) var(--chroma) var(--hue)); }
* { box-sizing: border-box; }
body { max-width: 68rem; margin: 0 auto; padding: 3rem 1.25rem; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 2rem; font-weight: 600; letter-spacing: -.02em; }
h2 { margin: 2.5rem 0 .75rem; font-size: 1.1rem; font-weight: 600; }
h3 { margin: 0; font-size: 1.1rem; font-weight: 600; }
h4 { margin: 1rem 0 .3rem; color: var(--soft); font-size: .72rem; letter-spacing: .07em; text-transform: uppercase; }
p { margin: .2rem 0; }
a { color: inherit; text-decoration: none; }
a.row:hover .name { text-decoration: underline; }
small, .soft, footer { color: var(--soft); font-weight: 400; }
footer { margin-top: 2.5rem; font-size: .85rem; }
.card { margin-bottom: 1rem; padding: 1.25rem 1.5rem; background: var(--card); border: 1px solid var(--line);
  border-radius: 12px; break-inside: avoid; scroll-margin: 1rem; }
.card:target { border-color: var(--own); }
.dot { display: inline-block; width: .7em; height: .7em; margin-right: .5em; border-radius: 50%;
  background: var(--own); }
.row { display: grid; grid-template-columns: minmax(0, 5fr) minmax(0, 3fr) 6rem 2.5rem; gap: 1rem; align-items: center;
  padding: .15rem 0; }
.row > :nth-child(n+3) { text-align: right; white-space: nowrap; }
.row.feature { grid-template-columns: minmax(0, 3fr) minmax(0, 2fr) 2.2rem; gap: .75rem; padding: 0; }
.name { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.bar { height: .5rem; border-radius: .25rem; background: var(--line); overflow: hidden; }
.bar i { display: block; height: 100%; border-radius: inherit; background: var(--own); }
.lane + .lane { margin-top: .9rem; }
.track { position: relative; height: 1.7rem; border-radius: 4px; background: var(--page); overflow: hidden; }
.track a { position: absolute; top: 0; height: 100%; min-width: 2px; background: var(--own); color: var(--card);
  box-shadow: -1px 0 var(--card); font-size: .75rem; font-weight: 600; line-height: 1.7rem; text-align: center;
  overflow: hidden; white-space: nowrap; text-overflow: ellipsis; }
.ends { display: flex; justify-content: space-between; gap: 0 1rem; flex-wrap: wrap; }
.columns { display: grid; grid-template-columns: 1fr 1fr; gap: 0 2.5rem; }
.figures { display: grid; grid-template-columns: repeat(4, 1fr); gap: .5rem; }
figure { margin: 0; padding: .4rem 0; border-radius: 8px; background: var(--page); text-align: center; }
figure svg { display: block; width: 100%; fill: none; stroke: var(--own); stroke-width: 4.5; stroke-linecap: round;
  stroke-linejoin: round; }
svg .left { opacity: .5; }
svg circle { fill: var(--page); }
figcaption { color: var(--soft); font-size: .8rem; }
ul { margin: 0; padding: 0; list-style: none; }
li { margin-bottom: .2rem; }
.warning { margin-top: .6rem; padding: .35rem .7rem; border-radius: 6px; background: var(--warn-page);
  color: var(--warn); }
@media (max-width: 44rem) { .columns { grid-template-columns: minmax(0, 1fr); } .card { padding: 1rem; }
  .row { gap: .5rem; grid-template-columns: minmax(0, 5fr) minmax(0, 2fr) 5rem 2.2rem; } }
"""
