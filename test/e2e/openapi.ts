// Turns the service's own OpenAPI document into requests, so that a new route is tested without being listed.
import { randomUUID } from 'node:crypto';
import type { Call } from '../support/service.ts';

export interface Operation {
  name: string;
  method: string;
  template: string;
  permission: string;
  /** The names of all its query parameters, and values for those that it needs. */
  queryNames: string[];
  query: Record<string, string>;
  /** A valid body with only what is required, and one with every field. */
  body?: unknown;
  fullBody?: unknown;
}

/** `url` stands wherever a URL is wanted, so it must be the test's own receiver. */
export function operationsOf(document, url: string): Operation[] {
  function example(schema, name: string, everyField: boolean): unknown {
    if (schema.$ref) return example(document.components.schemas[schema.$ref.split('/').at(-1)], name, everyField);
    const [option] = schema.oneOf ?? schema.anyOf ?? schema.allOf ?? [];
    if (option) return example(option, name, everyField);
    if (schema.enum || 'const' in schema) return schema.enum?.[0] ?? schema.const;
    switch ([schema.type].flat()[0]) {
      case 'object': {
        const fields = everyField ? Object.keys(schema.properties ?? {}) : (schema.required ?? []);
        return Object.fromEntries(fields.map((field) => [field, example(schema.properties[field], field, everyField)]));
      }
      case 'array':
        return (schema.prefixItems ?? [schema.items]).map((item) => example(item, name, everyField));
      case 'integer':
      case 'number':
        return Math.max(schema.minimum ?? 1, 1);
      case 'boolean':
        return true;
      default:
        if (schema.format === 'date-time')
          return new Date(Date.now() + (/^(ends|expires)/.test(name) ? 3_600_000 : 0)).toISOString();
        return /url|issuer/i.test(name) ? url : 'example';
    }
  }

  return Object.entries(document.paths).flatMap(([template, methods]) =>
    Object.entries(methods).map(([method, operation]): Operation => {
      const query = (operation.parameters ?? []).filter((parameter) => parameter.in === 'query');
      const body = operation.requestBody?.content['application/json']?.schema;
      return {
        name: `${method.toUpperCase()} ${template}`,
        method: method.toUpperCase(),
        template,
        permission: operation['x-permission'],
        queryNames: query.map(({ name }) => name),
        query: Object.fromEntries(
          query.filter(({ required }) => required).map(({ name, schema }) => [name, example(schema, name, false)]),
        ),
        body: body && example(body, '', false),
        fullBody: body && example(body, '', true),
      };
    }),
  );
}

/** Fills each `{parameter}` with the first object of the list before it, as `owner` sees it. */
export async function pathFor({ template }: Operation, owner: Call): Promise<string> {
  let path = '';
  for (const segment of template.split('/').slice(1)) {
    const first = segment.startsWith('{')
      ? ((await owner('GET', path)).body.data?.[0] ?? { id: randomUUID() })
      : undefined;
    path += `/${first ? (first.id ?? first.name) : segment}`;
  }
  return path;
}

export function withQuery(path: string, query: Record<string, string>): string {
  return Object.keys(query).length > 0 ? `${path}?${new URLSearchParams(query)}` : path;
}
