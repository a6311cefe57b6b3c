// A request that can be pasted into a shell, for each operation of the reference.
import type { Operation, Schema } from './openapi-types.ts';

/** By operation. Any other shows its required fields. */
export const EXAMPLE_BODIES: Record<string, object> = {
  createCluster: { name: 'prod', labels: { env: 'prod' } },
  putCluster: { labels: { env: 'prod' } },
  updateCluster: { kubectlContext: 'prod-eu' },
  createChannel: { type: 'webhook', name: 'ops', url: 'https://example.com/podpath' },
  putChannel: { type: 'webhook', url: 'https://example.com/podpath' },
  updateChannel: { filter: { severities: ['critical'] } },
  createSilence: { matchers: { clusters: ['prod'] }, durationSeconds: 7200, comment: 'Kernel upgrade' },
  acknowledgeIncident: { note: 'Rolling back' },
  addIncidentNote: { note: 'The image team has the ticket' },
};

const CREDENTIALS: Record<string, string> = { report: '$PODPATH_TOKEN', operator: '$PODPATH_OPERATOR_KEY' };

function sampleOf(name: string, wrapped: Schema): unknown {
  const {
    enum: choices,
    type,
    format,
    properties = {},
    required = [],
    ...schema
  }: Schema = Object.assign({}, wrapped, ...(wrapped.allOf ?? []));
  const [choice] = schema.anyOf ?? schema.oneOf ?? [];
  if (choice) return sampleOf(name, choice);
  if (choices) return choices[0];
  if (format === 'date-time') return '2030-01-01T09:30:00Z';
  if (type === 'object' || schema.$ref)
    return Object.fromEntries(required.map((field) => [field, sampleOf(field, properties[field] ?? {})]));
  if (type === 'array') return [];
  return type === 'integer' || type === 'number' ? 1 : name.toUpperCase();
}

/** A word in capitals stands for a value of the reader's. */
export function exampleRequest(method: string, path: string, operation: Operation): string {
  const { operationId, parameters = [], requestBody, 'x-permission': permission } = operation;
  const query = parameters
    .filter((parameter) => parameter.in === 'query' && parameter.required)
    .map(({ name, schema }) => `${name}=${sampleOf(name, schema)}`);
  const address =
    path.replace(/\{(\w+)\}/g, (_, name: string) => name.toUpperCase()) +
    (query.length > 0 ? `?${query.join('&')}` : '');
  const schema = requestBody?.content['application/json']?.schema;
  return [
    `curl ${method === 'get' ? '' : `-X ${method.toUpperCase()} `}"$PODPATH_URL${address}"`,
    permission !== 'public' && `-H "Authorization: Bearer ${CREDENTIALS[permission] ?? '$PODPATH_KEY'}"`,
    requestBody &&
      (schema
        ? `--json '${JSON.stringify(EXAMPLE_BODIES[operationId] ?? sampleOf('body', schema))}'`
        : '--data-binary @FILE'),
  ]
    .filter(Boolean)
    .join(' \\\n  ');
}
