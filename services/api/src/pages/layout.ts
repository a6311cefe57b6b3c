import { html } from 'hono/html';

/** Escaped text: `html` escapes every value that is not itself one of these. */
export type Html = ReturnType<typeof html>;

/** Text in which backticks mark code. */
export function prose(text: string): Html {
  return html`${text.split('`').map((part, index) => (index % 2 === 1 ? html`<code>${part}</code>` : part))}`;
}

export function codeList(words: string[]): Html {
  return html`${words.map((word, index) => html`${index > 0 && ', '}<code>${word}</code>`)}`;
}

export function docsPage(title: string, contents: Html, body: Html): Html {
  return html`<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <title>${title} · podpath</title>
  <link rel="icon" href="/favicon.svg">
  <link rel="stylesheet" href="/style.css">
  <script src="/theme.js"></script>
</head>
<body>
  <a class="skip" href="#main">Skip to the content</a>
  <header class="top">
    <a class="brand" href="/"><img src="/favicon.svg" alt="" width="22" height="22">podpath</a>
    <nav aria-label="Main"><a href="/">Dashboard</a><a href="/docs">API</a><a href="/docs/rules">Rules</a></nav>
  </header>
  <div class="docs">
    <nav class="contents" aria-label="Contents">${contents}</nav>
    <main id="main"><h1>${title}</h1>${body}</main>
  </div>
</body>
</html>`;
}
