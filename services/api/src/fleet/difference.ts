import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { Services } from '../services.ts';
import { describeFleet, FLEET_LISTS, type Fleet, type FleetList, type Item } from './describe.ts';

export const fleetChangeSchema = z
  .object({
    list: z.enum(FLEET_LISTS),
    name: z.string(),
    action: z.enum(['create', 'update', 'delete', 'archive']),
    fields: z
      .array(z.object({ field: z.string(), from: z.unknown().optional(), to: z.unknown().optional() }))
      .describe('A secret that changes is named, with neither value.'),
    secret: z
      .string()
      .optional()
      .describe("A new cluster's token, or a new webhook's signing secret. Shown only once."),
  })
  .meta({ id: 'FleetChange' });

export type FleetChange = z.infer<typeof fleetChangeSchema>;

/** What became of the secrets, which a description leaves out. */
export interface SecretNews {
  list: FleetList;
  name: string;
  changed?: string;
  made?: string;
}

/** A description has only the names of variables in these. */
const PLACEHOLDERS = ['url', 'token', 'routingKey'];

function fieldChanges(before: Partial<Item>, after: Item): FleetChange['fields'] {
  return [...new Set([...Object.keys(after), ...Object.keys(before)])]
    .filter(
      (field) => field !== 'name' && !PLACEHOLDERS.includes(field) && !isDeepStrictEqual(before[field], after[field]),
    )
    .map((field) => ({ field, from: before[field], to: after[field] }));
}

export function differenceOf(services: Services, before: Fleet, after: Fleet, secrets: SecretNews[]): FleetChange[] {
  const [was, is] = [describeFleet(services, before), describeFleet(services, after)];
  return FLEET_LISTS.flatMap((list) => {
    const old = new Map(was[list].map((item) => [item.name, item]));
    const news = new Map(secrets.filter((each) => each.list === list).map((each) => [each.name, each]));
    const kept = new Set(is[list].map(({ name }) => name));
    const saved = is[list].flatMap((item): FleetChange[] => {
      const { name } = item;
      const { changed, made } = news.get(name) ?? {};
      const fields = fieldChanges(old.get(name) ?? {}, item);
      if (!old.has(name)) return [{ list, name, action: 'create', fields, secret: made }];
      if (changed) fields.push({ field: changed });
      return fields.length > 0 ? [{ list, name, action: 'update', fields, secret: made }] : [];
    });
    const action = list === 'clusters' ? 'archive' : 'delete';
    const gone = [...old.keys()].filter((name) => !kept.has(name));
    return [...saved, ...gone.map((name): FleetChange => ({ list, name, action, fields: [] }))];
  });
}
