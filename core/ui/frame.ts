// What every page of `requorum ui` has around it.
import { createHash } from 'node:crypto';
import { Html, markup, STYLE } from '../report/html.js';
import { SCRIPT } from './script.js';

/** A part that takes a while. `waiting` stands in its place until then. */
export interface Later {
  waiting: Html;
  ready: Promise<Html>;
}

export interface Page {
  title: string;
  /** The cluster that it is under. */
  cluster?: string | undefined;
  /** Whether it keeps itself up to date. Each of its parts is then one element, with an id that never changes. */
  isLive?: boolean;
  parts: (Html | Later)[];
}

/** Names go in the query, since a browser would take a run named `..` out of a path. */
export const address = (path: string, query: Record<string, string>) => `${path}?${String(new URLSearchParams(query))}`;

export const clusterAddress = (cluster: string) => address('/cluster', { cluster });

export const runAddress = (run: string) => address('/run', { run });

const PAGE_STYLE = `${STYLE.source}
body { margin: 1em auto 3em }
nav { margin-bottom: 1em; color: #57606a; overflow-wrap: anywhere }
a { color: #1f5fa8 }
:focus-visible { outline: 3px solid #2f6fb3; outline-offset: 2px }
p, label, summary, code { overflow-wrap: anywhere }
.quiet, .wait { color: #57606a }
.wait:not(:last-child), #stale:empty { display: none }
.wait a { margin-right: .8em; display: inline-block }
#stale { position: sticky; top: 0; margin: 0 0 1em; padding: .6em .9em; color: #fff; background: #c62828 }
.verdict.running, .verdict.planning { border-color: #2f6fb3; background: #eaf2fb }
.finding { margin: .8em 0; padding-left: .9em; border-left: 3px solid #afb8c1 }
.finding.error { border-color: #c62828 }
.finding.warning { border-color: #9a6700 }
.finding p { margin: .2em 0 }
pre { margin: .3em 0; padding: .4em .6em; background: #f6f8fa; font-size: 12px; white-space: pre-wrap; overflow-wrap: anywhere }
form { margin: 1em 0; padding: .4em 1em 1em; border: 1px solid #d8dee4; border-radius: 6px; background: #f6f8fa }
form > p { margin: .6em 0 }
.facts th:empty, .facts th:empty + td { padding-top: 0; border: 0 }
table + table { margin-top: 1.2em }
.finding .word { font-weight: 600 }
details { margin: 1em 0 }
summary { width: fit-content; padding: .2em 0; color: #1f5fa8; cursor: pointer }
fieldset { margin: .6em 0 1em; padding: 0; border: 0; min-width: 0 }
legend { padding: 0; font-weight: 600 }
label { display: block; margin: .6em 0 }
input[type=text] { display: block; box-sizing: border-box; width: min(100%, 26em); margin-top: .2em; padding: .4em; font: inherit; font-size: 16px }
input[type=checkbox] { width: 1.2em; height: 1.2em; margin: 0 .6em 0 0; vertical-align: -.25em }
button { margin-top: .3em; padding: .6em 1.2em; border: 0; border-radius: 6px; color: #fff; background: #1f5fa8; font: inherit; font-weight: 600; cursor: pointer }
button.harsh { background: #b42318 }
[aria-busy] button { opacity: .6; cursor: progress }
.points { padding: 0; list-style: none }
.points li { position: relative; display: grid; grid-template-columns: 11em 1fr auto; gap: 0 1.2em; margin-left: .4em; padding: .5em 0 .5em 1.3em; border-left: 2px solid #d8dee4 }
.points li::before { content: ''; position: absolute; left: -7px; top: .8em; width: 12px; height: 12px; border-radius: 50%; background: #2f6fb3 }
.points li.deletion::before { background: #b42318 }
.points li.run::before { border-radius: 2px; background: #6e7781 }
.ways a { display: inline-block; padding: .15em 0 }
.ways a + a { margin-left: 1.2em }
@media screen and (max-width: 640px) {
  .points li { display: block }
  #picture { display: none }
}
`;

const allow = (text: string) => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

/** Only this style and this script, so that markup which got into a page could do nothing. */
export const POLICY = [
  "default-src 'none'",
  `style-src ${allow(PAGE_STYLE)}`,
  `script-src ${allow(SCRIPT)}`,
  "connect-src 'self'",
  "form-action 'self'",
  "base-uri 'none'",
  "frame-ancestors 'none'",
].join('; ');

/** In pieces, so that a browser shows what is known while a slow server is waited for. */
export async function* render({ title, cluster, isLive, parts }: Page): AsyncGenerator<string> {
  const up = cluster ? markup` / <a href="${clusterAddress(cluster)}">${cluster}</a>` : '';
  yield markup`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>${title} - requorum</title>
<style>${new Html(PAGE_STYLE)}</style>
<script>${new Html(SCRIPT)}</script>
<p id="stale" role="alert"></p>
<nav><b>requorum</b> / <a href="/">Fleet</a>${up}</nav>
<main${isLive && markup` data-live`}>
<h1>${title}</h1>
`.source;
  for (const part of parts) {
    if (part instanceof Html) yield part.source;
    else {
      yield markup`<p class="wait" role="status">${part.waiting}</p>`.source;
      yield (await part.ready).source;
    }
  }
  yield '</main></html>\n';
}
