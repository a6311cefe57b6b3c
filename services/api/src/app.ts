import type { Hono } from 'hono';
import { describeOnDemand, serveRoutes } from './http/serve.ts';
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
  return serveRoutes(services, operationRoutes);
}
