import { ruleCatalogue } from '@podpath/engine';
import { z } from 'zod';
import { defineRoute } from '../http/route.ts';
import { component } from '../schemas/findings.ts';
import { listOf, toList } from '../schemas/paging.ts';

const facts = z.array(z.string()).optional();

const ruleSchema = z
  .object({
    id: z.string(),
    title: z.string(),
    group: z.string(),
    firesWhen: z.string(),
    lookAlikes: z.array(z.string()).describe('Healthy states that resemble the fault, and do not fire.'),
    remedy: z.string(),
    needs: z.object({ node: facts, cluster: facts }).describe('The facts without which it does not run.'),
    uses: z.object({ node: facts, cluster: facts }).optional().describe('The facts that it reads where collected.'),
    causedByUpgradeOf: z.array(component),
    docs: z.string().describe("The rule's page, relative to the service's address."),
  })
  .meta({ id: 'Rule' });

const list = defineRoute({
  id: 'listRules',
  method: 'get',
  path: '/v1/rules',
  summary: 'List every rule',
  permission: 'read',
  response: listOf(ruleSchema),
  handle: async () => toList({ rows: [...ruleCatalogue] }, (rule) => ({ ...rule, docs: `/docs/rules/${rule.id}` })),
});

export const ruleRoutes = [list];
