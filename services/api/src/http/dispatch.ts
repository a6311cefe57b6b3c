import { randomUUID } from 'node:crypto';
import type { Context } from 'hono';
import { z } from 'zod';
import type { Services } from '../services.ts';
import { Access, contextOf } from './access.ts';
import { readBytes, readJson } from './body.ts';
import { BodyBudget } from './body-budget.ts';
import { BODY_LIMITS } from './limits.ts';
import { PROBLEMS, Problem, problemResponse, toProblem } from './problem.ts';
import { type Route, successStatus } from './route.ts';
import { validate } from './validate.ts';
import { unknownNames, withWarnings } from './warnings.ts';

/** A proxy's own request id is kept if it is safe to log and to send back. */
const USABLE_REQUEST_ID = /^[\w.=-]{8,128}$/;

const NO_PARAMETERS = z.object({});
const NO_UPLOAD = new Uint8Array();

export function requestIdOf(http: Context): string {
  const offered = http.req.header('x-request-id');
  return offered && USABLE_REQUEST_ID.test(offered) ? offered : randomUUID();
}

/** Takes a request through its route: permission and rate first, so that a stranger's body is never read. */
export function createDispatcher(services: Services): (route: Route, http: Context) => Promise<Response> {
  const { log, metrics } = services;
  const access = new Access(services);
  const budget = new BodyBudget();

  async function answer(route: Route, http: Context, requestId: string): Promise<Response> {
    const credential = await access.admit(route.permission, http);
    if (http.req.url.includes('%00')) throw new Problem('invalid-request', 'The URL may not hold a NUL character.');
    const params = validate<unknown>(route.params ?? NO_PARAMETERS, http.req.param(), 'path');
    const query = validate<unknown>(route.query ?? NO_PARAMETERS, http.req.query(), 'query');
    const ctx = credential && contextOf(services, credential, requestId);
    const warnings = unknownNames(
      'query parameter',
      Object.keys(http.req.query()),
      Object.keys(route.query?.shape ?? {}),
    );
    const warn = (more: string[]): void => void warnings.push(...more);
    const result = await budget.within(credential?.orgId ?? '', async (reserve) => {
      const json = route.body && (await readJson(http.req, route.bodyLimits ?? BODY_LIMITS, reserve));
      const body = route.body && validate(route.body, json, 'body', route.invalidBody);
      const upload = route.uploadBytes ? await readBytes(http.req, route.uploadBytes, reserve) : NO_UPLOAD;
      const request = { ctx, credential, params, query, body, upload, services, access, requestId, http, warn };
      http.status(successStatus(route));
      http.header('x-request-id', requestId);
      http.header('cache-control', 'no-store');
      http.header('x-content-type-options', 'nosniff');
      return route.handle(request);
    });
    if (result instanceof Response) return result;
    return route.response ? http.json(withWarnings(result, warnings)) : http.body(null);
  }

  return async (route, http) => {
    const startedAt = performance.now();
    const requestId = requestIdOf(http);
    let problem: Problem | undefined;
    const response = await answer(route, http, requestId).catch((error: unknown) => {
      problem = toProblem(error);
      if (PROBLEMS[problem.code].status >= 500) log.error({ requestId, err: error }, 'request failed');
      return problemResponse(problem, requestId);
    });
    const { status } = response;
    const ms = performance.now() - startedAt;
    metrics.requestSeconds.observe({ route: route.id, status }, ms / 1000);
    // Reports, probes and polling would drown the log. The route is logged, never the URL, which is the caller's text.
    const routine = status === 429 || (status < 400 && (route.permission === 'report' || route.method === 'get'));
    log[routine ? 'debug' : 'info'](
      { requestId, route: route.id, status, code: problem?.code, ms: Math.round(ms) },
      'request',
    );
    return response;
  };
}
