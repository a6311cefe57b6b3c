import { OpenAPIHono, type RouteConfig } from '@hono/zod-openapi';
import { VERSION } from '@podpath/snapshot/wire';
import { z } from 'zod';
import { PERMISSIONS } from './access.ts';
import { PROBLEMS, type ProblemCode } from './problem.ts';
import { type Route, successStatus } from './route.ts';

const DESCRIPTION =
  'Where a route needs a key, a person who has signed in with that role will do too. Any JSON reply may also have `warnings`: a list of sentences about what was accepted but looks mistaken, such as an unknown query parameter.';

const problemSchema = z
  .looseObject({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    code: z.enum(Object.keys(PROBLEMS)).describe('Stable. Branch on this, not on the text.'),
    detail: z.string(),
    requestId: z.string(),
  })
  .meta({ id: 'Problem' });

function problemsOf(route: Route): ProblemCode[] {
  const codes = [...(route.problems ?? [])];
  if (route.permission !== 'public') codes.push('unauthorized', 'forbidden', 'rate-limited', 'unavailable');
  if (route.params) codes.push('not-found');
  if (route.params || route.query || route.body) codes.push('invalid-request');
  if (route.uploadBytes) codes.push('body-too-large');
  if (route.body) codes.push('invalid-json', 'body-too-large', 'body-too-deep', 'unsupported-encoding');
  return codes;
}

function responsesOf(route: Route): RouteConfig['responses'] {
  const content = route.response && { [route.contentType ?? 'application/json']: { schema: route.response } };
  const responses: RouteConfig['responses'] = { [successStatus(route)]: { description: 'Success', content } };
  const codes = problemsOf(route);
  for (const status of new Set(codes.map((code) => PROBLEMS[code].status))) {
    responses[status] = {
      description: codes.filter((code) => PROBLEMS[code].status === status).join(', '),
      content: { 'application/problem+json': { schema: problemSchema } },
    };
  }
  return responses;
}

function bodyOf({ body, uploadBytes }: Route): NonNullable<RouteConfig['request']>['body'] {
  if (uploadBytes) return { content: { 'application/octet-stream': { schema: { type: 'string', format: 'binary' } } } };
  return body && { content: { 'application/json': { schema: body } } };
}

function operationOf(route: Route): RouteConfig {
  const { id, method, path, summary, description, permission, params, query } = route;
  return {
    operationId: id,
    method,
    path,
    summary,
    description: [description, `Needs ${PERMISSIONS[permission]}.`].filter(Boolean).join('\n\n'),
    tags: [/^\/v1\/([a-z]+)/.exec(path)?.[1] ?? 'service'],
    security: permission === 'public' ? [] : [{ bearer: [] }],
    'x-permission': permission,
    request: { params, query, body: bodyOf(route) },
    responses: responsesOf(route),
  };
}

export function openApiDocument(routes: Route[]): object {
  const app = new OpenAPIHono();
  app.openAPIRegistry.registerComponent('securitySchemes', 'bearer', { type: 'http', scheme: 'bearer' });
  for (const route of routes) app.openAPIRegistry.registerPath(operationOf(route));
  return app.getOpenAPI31Document({
    openapi: '3.1.0',
    info: { title: 'podpath', version: VERSION, description: DESCRIPTION },
  });
}
