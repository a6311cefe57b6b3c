// /docs: the API's reference, drawn from its OpenAPI document.
import { html } from 'hono/html';
import { PROBLEMS } from '../http/problem.ts';
import { exampleRequest } from './example.ts';
import { field, fieldsOf, typeOf } from './fields.ts';
import { docsPage, type Html, prose } from './layout.ts';
import type { Content, OpenApiDocument, Operation } from './openapi-types.ts';

type Endpoint = Operation & { method: string; path: string };

function bodyOf(content: Content | undefined): Html {
  const bodies = Object.entries(content ?? {}).map(
    ([mediaType, { schema }]) => html`<p class="type">${mediaType}: ${typeOf(schema)}</p>${fieldsOf(schema)}`,
  );
  return html`${bodies}`;
}

function parametersOf({ parameters = [] }: Endpoint, place: string, heading: string): Html {
  const fields = parameters
    .filter((parameter) => parameter.in === place)
    .map(({ name, schema, description, required = false }) => field(name, { description, ...schema }, required));
  return html`${fields.length > 0 && html`<h3>${heading}</h3><ul class="fields">${fields}</ul>`}`;
}

function repliesOf({ responses }: Endpoint): Html {
  const replies = Object.entries(responses);
  const successes = replies
    .filter(([status]) => Number(status) < 400)
    .map(([status, { content }]) => html`<h3>Reply: ${status}</h3>${bodyOf(content)}`);
  const errors = replies
    .filter(([status]) => Number(status) >= 400)
    .flatMap(([, { description }]) => description.split(', '))
    .map((code) => html`<a class="chip" href="#${code}">${code}</a>`);
  return html`${successes}${errors.length > 0 && html`<h3>Errors</h3><p class="chips">${errors}</p>`}`;
}

function describeEndpoint(endpoint: Endpoint): Html {
  const { operationId, method, path, summary, description, requestBody } = endpoint;
  return html`<details class="operation" id="${operationId}">
    <summary><b class="method ${method}">${method.toUpperCase()}</b><code>${path}</code><span>${summary}</span></summary>
    <div>
      ${description.split('\n\n').map((paragraph) => html`<p>${prose(paragraph)}</p>`)}
      <h3>Example</h3><div class="code-block"><pre>${exampleRequest(method, path, endpoint)}</pre></div>
      ${parametersOf(endpoint, 'path', 'Path')}
      ${parametersOf(endpoint, 'query', 'Query')}
      ${requestBody && html`<h3>Body</h3>${bodyOf(requestBody.content)}`}
      ${repliesOf(endpoint)}
    </div>
  </details>`;
}

function errorTable(): Html {
  const rows = Object.entries(PROBLEMS).map(
    ([code, { status, title }]) =>
      html`<tr id="${code}"><td><code>${code}</code></td><td>${status}</td><td>${title}</td></tr>`,
  );
  return html`<table class="card"><thead><tr><th>Code</th><th>Status</th><th>Meaning</th></tr></thead><tbody>${rows}</tbody></table>`;
}

export function apiReference({ info, paths, components }: OpenApiDocument): Html {
  const endpoints = Object.entries(paths).flatMap(([path, operations]) =>
    Object.entries(operations).map(([method, operation]) => ({ ...operation, method, path })),
  );
  const tags = [...new Set(endpoints.flatMap((endpoint) => endpoint.tags))].sort();
  const groups = tags.map((tag) => {
    const own = endpoints.filter((endpoint) => endpoint.tags.includes(tag));
    return html`<h2 id="tag-${tag}" class="capitalised">${tag}</h2><div class="card">${own.map(describeEndpoint)}</div>`;
  });
  const schemas = Object.entries(components.schemas)
    .sort(([one], [other]) => one.localeCompare(other))
    .map(([name, schema]) => html`<h3 id="schema-${name}">${name}</h3>${fieldsOf(schema)}`);

  const contents = html`${tags.map((tag) => html`<a class="capitalised" href="#tag-${tag}">${tag}</a>`)}
    <a href="#errors">Errors</a><a href="#schemas">Schemas</a>`;
  return docsPage(
    'API reference',
    contents,
    html`<p class="lead">podpath ${info.version}. The same, for programs: <a href="/openapi.json">openapi.json</a>.</p>
    <p>Send a key as <code>Authorization: Bearer KEY</code>. Times are RFC 3339. A list is
    <code>{data, nextCursor}</code>: pass <code>nextCursor</code> as <code>cursor</code> until it is null.</p>
    ${groups}
    <h2 id="errors">Errors</h2>
    <p>An error is an RFC 9457 <a href="#schema-Problem">problem</a>, whose <code>code</code> is one of these.</p>
    ${errorTable()}
    <h2 id="schemas">Schemas</h2>
    ${schemas}`,
  );
}
