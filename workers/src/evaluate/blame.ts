// Reads what the engine needs to review a cluster's upgrades and its incidents' blame.
import { randomUUID } from 'node:crypto';
import {
  bearsOnBlame,
  blameInquiries,
  changesIn,
  concludeInquiry,
  DESCRIBED_FACTS,
  type Epoch,
  faultsAfter,
  type IncidentStep,
  type Inquiry,
  type RevisedBlame,
  reviewUpgrades,
  type StateChange,
  searchFor,
  type Transition,
} from '@podpath/engine';
import {
  type BlamedTransition,
  CLUSTER_SOURCE,
  type EpochWrites,
  getIncident,
  type Lease,
  Timeline,
  type UpgradeWrites,
  upgradeEvidence,
} from '@podpath/store';

const MOST_EDITS = 200;

export interface Blaming {
  transitions: BlamedTransition[];
  revisedBlame: RevisedBlame[];
  upgrades?: UpgradeWrites;
}

function epochsAfter(stored: readonly Epoch[], writes: EpochWrites | undefined): Epoch[] {
  const kept = stored.filter(({ at }) => !writes?.replacing.includes(at));
  return [
    ...new Map([...kept, ...(writes?.epochs ?? [])].map((epoch) => [`${epoch.at} ${epoch.node}`, epoch])).values(),
  ];
}

async function inquire({ ctx, cluster }: Lease, inquiry: Inquiry): Promise<RevisedBlame | undefined> {
  const search = searchFor(inquiry);
  if (!search) return concludeInquiry(inquiry);
  const { nodes, from, to } = search;
  const finding = inquiry.finding ?? (await getIncident(ctx, inquiry.fault.id)).incident.finding;
  const facts = DESCRIBED_FACTS.filter((fact) => fact !== 'probes');
  const query = { from, to, sources: [CLUSTER_SOURCE, ...nodes], facts };
  const found: StateChange[][] = [];
  for await (const edit of new Timeline(ctx, cluster).edits(query, MOST_EDITS)) {
    if ('before' in edit) found.push(changesIn(edit).filter(({ node }) => node === undefined || nodes.includes(node)));
  }
  const changes = found.flat();
  return concludeInquiry(inquiry, { finding, changes });
}

export async function assignBlame(
  lease: Lease,
  at: number,
  transitions: Transition[],
  writes: EpochWrites | undefined,
): Promise<Blaming> {
  // A capture may arrive for any past time, and an older release may have written epochs that no review has seen.
  const whole = Boolean(writes?.replacing.length) || lease.upgradesVersion !== lease.epochsVersion;
  const isDue = lease.upgradesDueAt !== null && lease.upgradesDueAt <= at;
  if (!whole && !isDue && !writes && !transitions.some(bearsOnBlame)) return { transitions, revisedBlame: [] };

  const steps = transitions.map((transition): IncidentStep => ({ id: randomUUID(), ...transition }));
  const { checkpoint, ...stored } = await upgradeEvidence(lease.ctx, lease.cluster, { whole });
  const faults = faultsAfter(stored.faults, steps, at);
  const review = reviewUpgrades({ checkpoint, epochs: epochsAfter(stored.epochs, writes), faults }, at);
  const revised = new Map<string, RevisedBlame>();
  for (const inquiry of blameInquiries(faults, steps, review.upgrades, at)) {
    const revision = await inquire(lease, inquiry);
    if (revision) revised.set(revision.id, revision);
  }
  const blamed = steps.map((step): BlamedTransition => {
    const { blame, notify = false } = revised.get(step.id) ?? {};
    revised.delete(step.id);
    return step.type === 'updated' ? { ...step, blame, notify: step.notify || notify } : { ...step, blame };
  });
  return { transitions: blamed, revisedBlame: [...revised.values()], upgrades: { ...review, isWhole: !checkpoint } };
}
