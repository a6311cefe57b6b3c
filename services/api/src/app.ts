import { Hono } from 'hono';
import { createDispatcher, requestIdOf } from './http/dispatch.ts';
import { Problem, problemResponse, toProblem } from './http/problem.ts';
import type { Route } from './http/route.ts';
import { createPages } from './pages/index.ts';
import { createRoutes } from './routes/index.ts';
import { operationRoutes } from './routes/operations.ts';
import type { Services } from './services.ts';

/** The API, for any runtime. It keeps nothing between requests that it cannot lose. */
export function createApp(services: Services, dashboardFolder?: string): Hono {
  const routes = createRoutes(services);
  const openApi = describeOnDemand(routes);
  return serveRoutes(services, routes, openApi).route('/', createPages(openApi, dashboardFolder));
}

/** Only health checks and the process's own metrics, for a worker. */
export function createOperationsApp(services: Services): Hono {
  return serveRoutes(services, operationRoutes, describeOnDemand(operationRoutes));
}

/** Keeps the OpenAPI generator out of a cold start. */
function describeOnDemand(routes: Route[]): () => Promise<object> {
  let document: object | undefined;
  return async () => {
    document ??= (await import('./http/openapi.ts')).openApiDocument(routes);
    return document;
  };
}

function serveRoutes(services: Services, routes: Route[], openApi: () => Promise<object>): Hono {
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
