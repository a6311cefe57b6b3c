// Alerts go out in two steps. `notify` decides, for an organisation, who is owed what. `deliver` sends, for a channel.
import type { Handler } from '@podpath/queue';
import { channelsToSend, orgsToRoute, systemContext } from '@podpath/store';
import type { WorkerServices } from '../services.ts';
import { deliver } from './deliver.ts';
import { route } from './route.ts';
import { tidyHandler } from './tidy.ts';

export function notifyHandlers(services: WorkerServices): Handler[] {
  const { db, now } = services;
  const routing: Handler = {
    kind: 'notify',
    concurrency: 2,
    due: (limit) => orgsToRoute(db, now(), limit),
    async run(orgId, job) {
      const { channelIds, more } = await route(systemContext(services, orgId));
      for (const channelId of channelIds) job.wake('deliver', channelId);
      return more ? now() : undefined;
    },
  };
  const sending: Handler = {
    kind: 'deliver',
    // A job that waits on a receiver holds only sockets, so there is room for many dead ones beside the live.
    concurrency: 1000,
    due: (limit) => channelsToSend(db, now(), limit),
    run: (channelId, job) => deliver(services, channelId, job.signal),
  };
  return [routing, sending, tidyHandler(services)];
}
