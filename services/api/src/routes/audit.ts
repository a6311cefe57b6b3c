import { listAudit } from '@podpath/store';
import { z } from 'zod';
import { defineRoute } from '../http/route.ts';
import { actor, timeInput, timestamp, toTimestamp } from '../schemas/common.ts';
import { listOf, pageQuery, toList } from '../schemas/paging.ts';

export const auditEntrySchema = z
  .object({
    id: z.uuid(),
    at: timestamp,
    actor,
    action: z.string(),
    target: z.object({ id: z.string(), name: z.string().optional() }),
    details: z.record(z.string(), z.unknown()),
    requestId: z.string().nullable(),
  })
  .meta({ id: 'AuditEntry' });

const filterText = z.string().max(256).optional();

const list = defineRoute({
  id: 'listAudit',
  method: 'get',
  path: '/v1/audit',
  summary: 'List every change made in the organisation, newest first',
  permission: 'administer',
  query: pageQuery.extend({
    actor: filterText.describe('The name or id of a person or a key.'),
    action: filterText.describe('Such as cluster.created, or cluster for all of its kind.'),
    target: filterText.describe('The name or id of what was changed.'),
    from: timeInput.optional(),
    to: timeInput.optional(),
  }),
  response: listOf(auditEntrySchema),
  async handle({ ctx, query }) {
    const page = await listAudit(ctx, query, query);
    return toList(page, ({ orgId: _, ...entry }) => ({ ...entry, at: toTimestamp(entry.at) }));
  },
});

export const auditRoutes = [list];
