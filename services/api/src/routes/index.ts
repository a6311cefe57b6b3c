import type { Route } from '../http/route.ts';
import type { Services } from '../services.ts';
import { keyRoutes } from './keys.ts';
import { orgRoutes } from './orgs.ts';

export function createRoutes(_services: Services): Route[] {
  return [
    ...orgRoutes,

    ...keyRoutes,
  ];
}
