import { z } from 'zod';
import { applyFleet, applyInput } from '../fleet/apply.ts';
import { describeFleet, FLEET_LISTS, readFleet } from '../fleet/describe.ts';
import { fleetChangeSchema } from '../fleet/difference.ts';
import { FLEET_LIMITS } from '../http/limits.ts';
import { defineRoute } from '../http/route.ts';

export const fleetSchema = z.record(z.enum(FLEET_LISTS), z.array(z.looseObject({ name: z.string() })));

const describe = defineRoute({
  id: 'exportFleet',
  method: 'get',
  path: '/v1/fleet',
  summary: 'Describe the clusters, channels and exceptions as a fleet file does',
  description: 'Each secret is replaced by the name of an environment variable.',
  permission: 'read',
  response: fleetSchema,
  handle: async ({ ctx, services }) => describeFleet(services, await readFleet(ctx)),
});

const apply = defineRoute({
  id: 'applyFleet',
  method: 'post',
  path: '/v1/fleet',
  summary: 'Bring clusters, channels and exceptions in line with a fleet file',
  description: 'All of it is applied, or none. Applying the same body again changes nothing.',
  permission: 'manage',
  body: applyInput,
  bodyLimits: FLEET_LIMITS,
  response: z.object({ changes: z.array(fleetChangeSchema) }),
  problems: ['not-found', 'name-taken', 'conflict', 'too-many-clusters', 'encryption-key-missing'],
  async handle({ ctx, services, access, body, warn }) {
    const { changes, warnings } = await applyFleet(ctx, services, body);
    warn(warnings);
    if (!body.dryRun && changes.length > 0) {
      access.forgetAll();
      // The workers' sweep finds the evaluations and deliveries within a second.
      services.waker.wake('notify', ctx.orgId);
    }
    return { changes };
  },
});

export const fleetRoutes = [describe, apply];
