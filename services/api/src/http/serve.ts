import { Hono } from 'hono';
import type { Services } from '../services.ts';
import { createDispatcher, requestIdOf } from './dispatch.ts';
import { Problem, problemResponse, toProblem } from './problem.ts';
import type { Route } from './route.ts';

/** Keeps the OpenAPI generator out of a cold start. */
export function describeOnDemand(routes: Route[]): () => Promise<object> {
  let document: object | undefined;
  return async () => {
    document ??= (await import('./openapi.ts')).openApiDocument(routes);
    return document;
  };
}

export function serveRoutes(services: Services, routes: Route[], openApi = describeOnDemand(routes)): Hono {
  const app = new Hono({ strict: false });
  const dispatch = createDispatcher(services);
  for (const route of routes) {
    app.on(route.method, route.path.replace(/\{(\w+)\}/g, ':$1'), (http) => dispatch(route, http));
  }

  app.get('/openapi.json', async (http) => http.json(await openApi()));

  app.notFound((http) => {
    const methods = new Set(routes.map(({ method }) => method.toUpperCase()));
    const allow = [...methods].filter((method) => app.router.match(method, http.req.path)[0].length > 0);
    const problem =
      allow.length > 0 && !allow.includes(http.req.method)
        ? new Problem('method-not-allowed', `This path takes ${allow.join(', ')}.`, { allow })
        : new Problem('not-found', 'There is no such route. /openapi.json lists them all.');
    return problemResponse(problem, requestIdOf(http));
  });
  app.onError((error, http) => {
    const requestId = requestIdOf(http);
    services.log.error({ requestId, err: error }, 'request failed');
    return problemResponse(toProblem(error), requestId);
  });
  return app;
}
