import type { Route } from '../http/route.ts';
import type { Services } from '../services.ts';
import { channelRoutes } from './channels.ts';
import { deliveryRoutes } from './deliveries.ts';
import { keyRoutes } from './keys.ts';
import { orgRoutes } from './orgs.ts';
import { silenceRoutes } from './silences.ts';

export function createRoutes(_services: Services): Route[] {
  return [
    ...orgRoutes,

    ...keyRoutes,

    ...channelRoutes,
    ...silenceRoutes,
    ...deliveryRoutes,
  ];
}
