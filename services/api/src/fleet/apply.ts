// Brings an organisation in line with a fleet file, in one transaction. A dry run does the same work and rolls it back,
// so it finds every fault that the real run would.
import {
  archiveCluster,
  deleteChannel,
  deleteException,
  hasLongEnded,
  type OrgContext,
  putCluster,
  saveException,
  withAlertLock,
} from '@podpath/store';
import { z } from 'zod';
import { PROBLEMS, Problem, toProblem } from '../http/problem.ts';
import { channelInput, filterWarnings, saveChannel } from '../routes/channels.ts';
import { clusterInput } from '../routes/clusters.ts';
import { exceptionInput, exceptionWarnings } from '../routes/exceptions.ts';
import { warnOfUncovered } from '../routing.ts';
import { resourceName } from '../schemas/common.ts';
import type { Services } from '../services.ts';
import { type Fleet, type FleetList, readFleet } from './describe.ts';
import { differenceOf, type FleetChange, type SecretNews } from './difference.ts';

/** Alerts wait while a file is applied, so it has to be done in seconds. */
const MAX_ITEMS = 2000;

function listOfNamed<Item extends { name: string }>(item: z.ZodType<Item>): z.ZodOptional<z.ZodType<Item[]>> {
  return z
    .array(item)
    .max(MAX_ITEMS, `The limit is ${MAX_ITEMS} items in a list`)
    .superRefine((items, context) => {
      const seen = new Set<string>();
      for (const [index, { name }] of items.entries()) {
        if (seen.has(name))
          context.addIssue({ code: 'custom', path: [index, 'name'], message: `${name} is listed twice` });
        seen.add(name);
      }
    })
    .optional();
}

export const applyInput = z.strictObject({
  clusters: listOfNamed(clusterInput),
  channels: listOfNamed(channelInput.safeExtend({ name: resourceName })),
  exceptions: listOfNamed(exceptionInput.safeExtend({ name: resourceName })),
  dryRun: z.boolean().default(false),
  prune: z
    .boolean()
    .default(false)
    .describe('Removes what a list that is given lacks. Clusters are archived; channels and exceptions are deleted.'),
});

type Wanted = z.infer<typeof applyInput>;

export interface Applied {
  changes: FleetChange[];
  warnings: string[];
}

class DryRun extends Error {
  readonly applied: Applied;

  constructor(applied: Applied) {
    super('A dry run is rolled back');
    this.applied = applied;
  }
}

/** A refusal says which item it is about, so that the command line can point at its line. */
async function forEachItem<Item>(
  list: FleetList,
  items: Item[] = [],
  save: (item: Item) => Promise<unknown>,
): Promise<void> {
  for (const [index, item] of items.entries()) {
    await save(item).catch((error: unknown) => {
      const { code, message } = toProblem(error);
      if (PROBLEMS[code].status >= 500) throw error;
      const field = `body.${list}.${index}`;
      throw new Problem(code, `${field}: ${message}`, { errors: [{ field, message }] });
    });
  }
}

function unlisted<Row extends { name: string }>(rows: Row[], wanted: { name: string }[] | undefined): Row[] {
  const names = new Set(wanted?.map(({ name }) => name));
  return wanted ? rows.filter(({ name }) => !names.has(name)) : [];
}

/** It comes first, so that what is removed makes room under the limits, and nothing new can refer to it. */
async function prune(tx: OrgContext, present: Fleet, wanted: Wanted): Promise<void> {
  const exceptions = present.exceptions.map(({ exception }) => exception);
  for (const { id } of unlisted(exceptions, wanted.exceptions)) await deleteException(tx, id);
  for (const { id } of unlisted(present.channels, wanted.channels)) await deleteChannel(tx, id);
  for (const cluster of unlisted(present.clusters, wanted.clusters)) await archiveCluster(tx, cluster);
}

async function applyIn(tx: OrgContext, services: Services, wanted: Wanted): Promise<Applied> {
  const before = await readFleet(tx);
  const secrets: SecretNews[] = [];
  const warnings: string[] = [];
  if (wanted.prune) await prune(tx, before, wanted);
  await forEachItem('clusters', wanted.clusters, async (item) => {
    // The file is the whole truth about a cluster, so a setting that it leaves out returns to its default.
    const spec = { grace: {}, lossLimits: {}, kubectlContext: null, ...item };
    const { token, rotated } = await putCluster(tx, spec, services.settings.maxClusters);
    secrets.push({ list: 'clusters', name: item.name, made: token, changed: rotated ? 'tokenHash' : undefined });
  });
  await forEachItem('channels', wanted.channels, async (item) => {
    const { secret, moved } = await saveChannel(tx, services, item.name, item);
    secrets.push({ list: 'channels', name: item.name, made: secret, changed: moved ? 'destination' : undefined });
    warnings.push(...(await filterWarnings(tx, item.filter)).map((warning) => `${item.name}: ${warning}`));
  });
  const stored = new Set(before.exceptions.map(({ exception }) => exception.name));
  await forEachItem('exceptions', wanted.exceptions, async (item) => {
    // It would be tidied away, and made again by every run. One that is stored may be in force, and must get its end.
    if (hasLongEnded(item.endsAt, tx.now()) && !stored.has(item.name)) {
      warnings.push(
        `The exception ${item.name} ended too long ago to be kept, and is skipped. Take it out of the file.`,
      );
      return;
    }
    await saveException(tx, item, { replace: true });
    warnings.push(...exceptionWarnings(item, item.name, tx.now()));
  });
  const fleet = await readFleet(tx);
  warnings.push(...(await warnOfUncovered(tx, fleet.clusters)));
  const shown = wanted.dryRun ? secrets.map((news) => ({ ...news, made: undefined })) : secrets;
  return { changes: differenceOf(services, before, fleet, shown), warnings };
}

export function applyFleet(ctx: OrgContext, services: Services, wanted: Wanted): Promise<Applied> {
  return withAlertLock(ctx, async (tx) => {
    const applied = await applyIn(tx, services, wanted);
    if (wanted.dryRun) throw new DryRun(applied);
    return applied;
  }).catch((error: unknown) => {
    if (error instanceof DryRun) return error.applied;
    throw error;
  });
}
