import { Hono } from 'hono';
import { createDispatcher, requestIdOf } from './http/dispatch.ts';
import { Problem, problemResponse, toProblem } from './http/problem.ts';
import type { Route } from './http/route.ts';
import { createRoutes } from './routes/index.ts';
import { operationRoutes } from './routes/operations.ts';
import type { Services } from './services.ts';

/** The API, for any runtime. It keeps nothing between requests that it cannot lose. */
export function createApp(services: Services): Hono {
  return serveRoutes(services, createRoutes(services));
}

/** Only health checks and the process's own metrics, for a worker. */
export function createOperationsApp(services: Services): Hono {
  return serveRoutes(services, operationRoutes);
}

function serveRoutes(services: Services, routes: Route[]): Hono {
  const app = new Hono({ strict: false });
  const dispatch = createDispatcher(services);
  for (const route of routes) {
    app.on(route.method, route.path.replace(/\{(\w+)\}/g, ':$1'), (http) => dispatch(route, http));
  }

  // Loaded on demand, to keep the generator out of a cold start.
  let document: object | undefined;
  app.get('/openapi.json', async (http) => {
    document ??= (await import('./http/openapi.ts')).openApiDocument(routes);
    return http.json(document);
  });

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
