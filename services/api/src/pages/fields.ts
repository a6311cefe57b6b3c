// A JSON schema, as a list of fields that people can read.
import { html } from 'hono/html';
import { type Html, prose } from './layout.ts';
import type { Schema } from './openapi-types.ts';

function choicesOf(schema: Schema): Schema[] | undefined {
  return schema.anyOf ?? schema.oneOf;
}

/** A reference that has a description or a default of its own is wrapped in `allOf`. */
function flatten(schema: Schema): Schema {
  return Object.assign({}, schema, ...(schema.allOf ?? []));
}

function valuesOf({ additionalProperties, properties }: Schema): Schema | undefined {
  return !properties && typeof additionalProperties === 'object' ? additionalProperties : undefined;
}

export function typeOf(wrapped: Schema): Html {
  const schema = flatten(wrapped);
  const name = schema.$ref?.split('/').at(-1);
  if (name) return html`<a href="#schema-${name}">${name}</a>`;
  const choices = choicesOf(schema);
  if (choices) return html`${choices.map((choice, index) => html`${index > 0 && ' | '}${typeOf(choice)}`)}`;
  if (schema.enum) return html`${schema.enum.map((value) => JSON.stringify(value)).join(' | ')}`;
  if (schema.items) return html`array of ${typeOf(schema.items)}`;
  const values = valuesOf(schema);
  if (values) return html`map of ${typeOf(values)}`;
  const types = [schema.type ?? 'any'].flat();
  return html`${types.map((type) => (type === 'string' && schema.format) || type).join(' | ')}`;
}

export function field(name: string, wrapped: Schema, required: boolean): Html {
  const schema = flatten(wrapped);
  const fallback = schema.default !== undefined && ` = ${JSON.stringify(schema.default)}`;
  return html`<li>
    <code>${name}</code> <span class="type">${typeOf(schema)}${fallback}</span>
    ${!required && html`<span class="optional">optional</span>`}
    ${schema.description && html`<p>${prose(schema.description)}</p>`}
    ${fieldsOf(schema)}
  </li>`;
}

/** Nothing for a named schema, which is described once, under its own heading. */
export function fieldsOf(wrapped: Schema): Html {
  const schema = flatten(wrapped);
  const inner = choicesOf(schema) ?? [schema.items ?? valuesOf(schema) ?? []].flat();
  if (!schema.properties) return html`${inner.map(fieldsOf)}`;
  const required = new Set(schema.required);
  const fields = Object.entries(schema.properties).map(([name, value]) => field(name, value, required.has(name)));
  return html`<ul class="fields">${fields}</ul>`;
}
