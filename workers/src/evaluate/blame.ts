// Blame is judged when an incident moves, and again whenever an epoch changes while the incident is recent.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import {
  type Blame,
  changesIn,
  changesThatMatter,
  DESCRIBED_FACTS,
  type Epoch,
  type Finding,
  type JudgedUpgrade,
  judgeUpgrades,
  lastRelevantChange,
  type StateChange,
  type Transition,
} from '@podpath/engine';
import {
  allEpochs,
  type BlamedTransition,
  CLUSTER_SOURCE,
  type EpochWrites,
  getIncident,
  hasIncidentSince,
  type Lease,
  type RevisedBlame,
  readTimeline,
  type StoredFault,
  storedFaults,
} from '@podpath/store';

const DAY_MS = 86_400_000;
/** An upgrade's first effects on a node may be reported before its new version is. */
const LEAD_MS = 10 * 60_000;
/** The same cause makes the same changes on every node, so a few nodes and their latest changes say it all. */
const SAMPLED_NODES = 4;
const MOST_EDITS = 200;

type Step = Transition & { id: string };

export interface Blaming {
  transitions: BlamedTransition[];
  revisedBlame: RevisedBlame[];
}

async function epochsAfter({ ctx, cluster }: Lease, writes: EpochWrites | undefined): Promise<Epoch[]> {
  const kept = (await allEpochs(ctx, cluster)).filter(({ at }) => !writes?.replacing.includes(at));
  return [
    ...new Map([...kept, ...(writes?.epochs ?? [])].map((epoch) => [`${epoch.at} ${epoch.node}`, epoch])).values(),
  ];
}

async function faultsAfter({ ctx, cluster }: Lease, steps: readonly Step[], at: number): Promise<StoredFault[]> {
  const faults = new Map((await storedFaults(ctx, cluster)).map((fault) => [fault.id, fault]));
  for (const step of steps) {
    const { id } = step;
    const known = faults.get(id);
    if (step.type !== 'resolved') {
      faults.set(id, { id, rule: step.finding.rule, onsets: step.tracking.onsets, blame: known?.blame ?? null });
    } else if (known) faults.set(id, { ...known, resolvedAt: at });
  }
  return [...faults.values()];
}

async function changesBehind(
  { ctx, cluster }: Lease,
  fault: StoredFault,
  finding: Finding,
  culprit?: JudgedUpgrade,
): Promise<StateChange[]> {
  const sample = fault.onsets.slice(0, SAMPLED_NODES);
  if (sample.length === 0) return [];
  const nodes = sample.map(([node]) => node);
  const starts = sample.map(([node, onset]) =>
    culprit ? (culprit.reachedAt.get(node) ?? onset) - LEAD_MS : onset - DAY_MS,
  );
  const query = {
    from: Math.max(0, Math.min(...starts)),
    to: Math.max(...sample.map(([, onset]) => onset)),
    sources: [CLUSTER_SOURCE, ...nodes],
    facts: DESCRIBED_FACTS.filter((fact) => fact !== 'probes'),
  };
  const { edits } = await readTimeline(ctx, cluster, query, MOST_EDITS);
  const changes = edits
    .flatMap((edit) => ('before' in edit ? changesIn(edit) : []))
    .filter(({ node }) => node === undefined || nodes.includes(node));
  return (culprit ? changesThatMatter : lastRelevantChange)(finding, changes);
}

/** What a person would want to be told of again. An upgrade keeps this while it spreads to more nodes. */
function gistOf(upgrade: Blame['upgrade'] | undefined): string[] {
  return [...new Set(upgrade?.changes.map(({ component, to }) => `${component} ${to}`))].sort();
}

function isNews(step: Step): boolean {
  return step.type !== 'updated' || step.notify;
}

/** Undefined if the blame stands as it is. */
async function reblame(
  lease: Lease,
  fault: StoredFault,
  step: Step | undefined,
  culprit?: JudgedUpgrade,
): Promise<RevisedBlame | undefined> {
  const { id, blame: before } = fault;
  const upgrade = culprit?.upgrade ?? null;
  const notify = !isDeepStrictEqual(gistOf(before?.upgrade), gistOf(upgrade));
  const newFinding = step && step.type !== 'resolved' && isNews(step) ? step.finding : undefined;
  const finding = newFinding ?? (notify ? (await getIncident(lease.ctx, id)).incident.finding : undefined);
  const found = finding ? await changesBehind(lease, fault, finding, culprit) : [];
  // The facts behind an old incident may have passed out of retention.
  const blame = { upgrade, changes: found.length > 0 ? found : (before?.changes ?? []) };
  return isDeepStrictEqual(blame, before) ? undefined : { id, blame, notify };
}

export async function assignBlame(
  lease: Lease,
  at: number,
  transitions: Transition[],
  writes: EpochWrites | undefined,
): Promise<Blaming> {
  const steps = transitions.map((transition): Step => ({ id: randomUUID(), ...transition }));
  const recent = Math.max(0, at - DAY_MS);
  const isCalledFor = steps.some(isNews) || (writes && (await hasIncidentSince(lease.ctx, lease.cluster, recent)));
  if (!isCalledFor) return { transitions, revisedBlame: [] };

  const faults = await faultsAfter(lease, steps, at);
  const upgrades = judgeUpgrades(await epochsAfter(lease, writes), faults, at);
  const revised = new Map<string, RevisedBlame>();
  for (const fault of faults.filter(({ resolvedAt = at }) => resolvedAt >= recent)) {
    const culprit = upgrades.find(({ upgrade }) => upgrade.incidents.includes(fault.id));
    const revision = await reblame(
      lease,
      fault,
      steps.find(({ id }) => id === fault.id),
      culprit,
    );
    if (revision) revised.set(fault.id, revision);
  }
  const blamed = steps.map((step): BlamedTransition => {
    const { blame, notify = false } = revised.get(step.id) ?? {};
    revised.delete(step.id);
    return step.type === 'updated' ? { ...step, blame, notify: step.notify || notify } : { ...step, blame };
  });
  return { transitions: blamed, revisedBlame: [...revised.values()] };
}
