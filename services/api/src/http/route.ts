import type { Credential, OrgContext } from '@podpath/store';
import type { Context } from 'hono';
import type { z } from 'zod';
import type { Services } from '../services.ts';
import type { Access, Permission } from './access.ts';
import type { BodyLimits } from './limits.ts';
import type { ProblemCode } from './problem.ts';

/** Only a key, a session or a token belongs to an organisation. */
type Caller<Allowed extends Permission> = Allowed extends 'public' | 'operator'
  ? unknown
  : {
      ctx: OrgContext;
      credential: Extract<Credential, { type: Allowed extends 'report' ? 'token' : 'key' | 'session' }>;
    };

export type RouteRequest<Allowed extends Permission, Params, Query, Body> = Caller<Allowed> & {
  params: Params;
  query: Query;
  body: Body;
  /** Empty unless the route has `uploadBytes`. */
  upload: Uint8Array;
  services: Services;
  access: Access;
  requestId: string;
  /** For headers, and for a status other than the route's own. */
  http: Context;
  /** Adds to the reply's `warnings`. */
  warn(warnings: string[]): void;
};

export interface RouteSpec<Allowed extends Permission, Params, Query, Body, Result> {
  /** The OpenAPI operation id. */
  id: string;
  method: 'get' | 'post' | 'put' | 'patch' | 'delete';
  /** As OpenAPI writes it: `/v1/clusters/{cluster}`. */
  path: string;
  summary: string;
  description?: string;
  permission: Allowed;
  params?: z.ZodObject & z.ZodType<Params>;
  query?: z.ZodObject & z.ZodType<Query>;
  body?: z.ZodType<Body>;
  bodyLimits?: BodyLimits;
  /** In place of a JSON `body`: the route takes any bytes, up to this many. */
  uploadBytes?: number;
  /** The code for a body that does not fit its schema, if not `invalid-request`. */
  invalidBody?: ProblemCode;
  /** By default 200, or 204 without a `response`. */
  status?: 200 | 201 | 202 | 302;
  response?: z.ZodType<Result>;
  /** For a handler that returns a `Response` that is not JSON. */
  contentType?: string;
  /** Codes besides those that any route can give. */
  problems?: ProblemCode[];
  handle(request: RouteRequest<Allowed, Params, Query, Body>): Promise<NoInfer<Result> | Response>;
}

export type Route = RouteSpec<Permission, unknown, unknown, unknown, unknown>;

/** One declaration gives a route its permission check, validation, types and entry in the OpenAPI document. */
export function defineRoute<Allowed extends Permission, Params, Query, Body, Result = void>(
  spec: RouteSpec<Allowed, Params, Query, Body, Result>,
): Route {
  return spec as Route;
}

export function successStatus(route: Route): 200 | 201 | 202 | 204 | 302 {
  return route.status ?? (route.response ? 200 : 204);
}
