// What people open in a browser: the dashboard's files, and the reference pages, which need neither a key nor a script.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { serveStatic } from '@hono/node-server/serve-static';
import { type Context, Hono, type MiddlewareHandler } from 'hono';
import { compress } from 'hono/compress';
import { secureHeaders } from 'hono/secure-headers';
import type { OpenApiDocument } from './openapi-types.ts';

/** The build puts the dashboard beside the bundled service. */
const BUILT_DASHBOARD = fileURLToPath(new URL('dashboard', import.meta.url));

/** The dashboard's own router tells these apart. */
const VIEWS = [
  '/',
  '/clusters/*',
  '/incidents/*',
  '/silences',
  '/diagnose',
  '/exceptions',
  '/availability',
  '/setup/*',
];
const FIXED_FILES = ['/style.css', '/theme.js', '/favicon.svg'];

const NOT_BUILT =
  'The dashboard is not built. Run `npm run build`; or, under `npm run dev`, open http://localhost:5173.';

const SELF = ["'self'"];
const NONE = ["'none'"];

const confine = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    fontSrc: SELF,
    connectSrc: SELF,
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
  },
  xFrameOptions: 'DENY',
  // That is for whoever terminates TLS to decide.
  strictTransportSecurity: false,
});

function cacheFor(policy: string): MiddlewareHandler {
  return async (http, next) => {
    await next();
    if (http.res.ok) http.header('Cache-Control', policy);
  };
}

export function createPages(openApi: () => Promise<object>, dashboardFolder: string = BUILT_DASHBOARD): Hono {
  const pages = new Hono({ strict: false });
  const common = [confine, compress()] as const;
  const revalidated = [...common, cacheFor('no-cache')] as const;

  // Made on first use, since it complains about a missing folder, and the API works without one.
  let files: MiddlewareHandler | undefined;
  const serveFile: MiddlewareHandler = (http, next) => {
    files ??= serveStatic({ root: dashboardFolder });
    return files(http, next);
  };

  async function serveDashboard(http: Context): Promise<Response> {
    const page = await readFile(join(dashboardFolder, 'index.html'), 'utf8').catch(() => undefined);
    return page === undefined ? http.text(NOT_BUILT, 503) : http.html(page);
  }

  pages.on('GET', VIEWS, ...revalidated, serveDashboard);
  pages.on('GET', FIXED_FILES, ...revalidated, serveFile);
  pages.get('/assets/*', ...common, cacheFor('public, max-age=31536000, immutable'), serveFile);

  // Loaded on demand, to keep them out of a cold start.
  pages.get('/docs', ...revalidated, async (http) => {
    const { apiReference } = await import('./reference.ts');
    return http.html(apiReference((await openApi()) as OpenApiDocument));
  });
  pages.get('/docs/rules', ...revalidated, async (http) => http.html((await import('./rules.ts')).ruleIndex()));
  pages.get('/docs/rules/:id', ...revalidated, async (http) => {
    const { ruleIndex, rulePage } = await import('./rules.ts');
    const id = http.req.param('id');
    const page = rulePage(id);
    return page ? http.html(page) : http.html(ruleIndex(id), 404);
  });
  return pages;
}
