// Invents clusters' histories, and knows the truth of each. It uses none of the engine's logic: what can cause what,
// and when evidence is enough, are said here afresh, in terms of what happens to machines.

import { seeded } from '../../testing/random.ts';

export type Part = 'kubelet' | 'kernel' | 'os' | 'runtime' | 'cni' | 'kube-proxy' | 'dns';

export interface Happening {
  at: number;
  node: string;
  kind: 'join' | 'leave' | 'install' | 'reboot';
  versions?: Partial<Record<Part, string>>;
}

export interface Campaign {
  part: Part;
  to: string;
  /** When each node got it, and whether it booted with it. */
  visits: { node: string; at: number; booted: boolean; undoneAt?: number }[];
}

export interface Outage {
  node: string;
  from: number;
  until: number;
}

export interface Story {
  plot: 'quiet' | 'prompt fault' | 'late fault' | 'earlier fault' | 'unrelated fault';
  pool?: string;
  happenings: Happening[];
  campaigns: Campaign[];
  rule: string;
  outages: Outage[];
  guilty?: Campaign;
  /** No other upgrade could have broken the same nodes at the same times, and left as few others unharmed. */
  singledOut: boolean;
}

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const START = Date.UTC(2026, 0, 1);
export const END = START + 14 * DAY;

const FIRST_VERSIONS: Record<Part, string> = {
  kubelet: 'v1.30.0',
  kernel: '6.1.0',
  os: 'Linux 1',
  runtime: 'containerd://1.7.0',
  cni: 'v0.25.0',
  'kube-proxy': 'v1.30.0',
  dns: 'v1.11.0',
};

/** What a bad release of each part can break. */
const DEFECTS: Record<Part, string[]> = {
  kubelet: ['pod-sandbox-failing', 'api-endpoint-unreachable'],
  kernel: ['checksum-offload', 'tunnel-device-down', 'bridge-netfilter-off'],
  os: ['vtep-mac-mismatch', 'forwarding-off', 'rp-filter-drop', 'host-firewall-drop', 'bridge-netfilter-off'],
  runtime: ['pod-sandbox-failing', 'forwarding-off', 'host-firewall-drop'],
  cni: ['peer-entry-missing', 'mtu-mismatch', 'tunnel-device-down', 'checksum-offload', 'pod-sandbox-failing'],
  'kube-proxy': ['service-rules-missing', 'kube-proxy-down', 'checksum-offload'],
  dns: ['dns-down', 'dns-loop'],
};

const PARTS = Object.keys(DEFECTS) as Part[];
const IN_THE_IMAGE: Part[] = ['kubelet', 'kernel', 'os', 'runtime'];

/** How long a defect takes to show. `reboot`: it is in a file that is read at boot. */
const FUSES = { prompt: [0, 20_000], slow: [MINUTE, 20 * MINUTE], reboot: [0, 20_000] } as const;
type Fuse = keyof typeof FUSES;

class Dice {
  readonly next: () => number;

  constructor(seed: number) {
    this.next = seeded(seed);
  }

  chance(share: number): boolean {
    return this.next() < share;
  }

  between(least: number, most: number): number {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)] as Item;
  }

  shuffle<Item>(items: readonly Item[]): Item[] {
    const keyed = items.map((item) => ({ item, key: this.next() }));
    return keyed.sort((a, b) => a.key - b.key).map(({ item }) => item);
  }
}

class Author {
  readonly happenings: Happening[] = [];
  readonly campaigns: Campaign[] = [];
  readonly #dice: Dice;
  nodes: string[];

  constructor(dice: Dice) {
    this.#dice = dice;
    this.nodes = Array.from({ length: dice.between(4, 12) }, (_, index) => `node-${index}`);
    for (const node of this.nodes) this.happenings.push({ at: START, node, kind: 'join', versions: FIRST_VERSIONS });
  }

  #begin(part: Part): Campaign {
    const campaign = { part, to: `${FIRST_VERSIONS[part]}-next`, visits: [] };
    this.campaigns.push(campaign);
    return campaign;
  }

  /** Every node makes way for one from a new image, which joins before or after the old one has left. */
  replaceNodes(part: Part, start: number): void {
    const campaign = this.#begin(part);
    this.nodes = this.nodes.map((old, index) => {
      const [node, at] = [`${old}-new`, start + index * 15 * MINUTE];
      this.happenings.push(
        { at, node, kind: 'join', versions: { ...FIRST_VERSIONS, [part]: campaign.to } },
        { at: at + this.#dice.pick([-4, 6]) * MINUTE, node: old, kind: 'leave' },
      );
      campaign.visits.push({ node, at, booted: true });
      return node;
    });
  }

  /** A rollout may stop part of the way, and may ride along with another, in the same visit to each node. */
  rollOut(part: Part, start: number, alongside?: Campaign): void {
    const dice = this.#dice;
    const campaign = this.#begin(part);
    const gap = part === 'dns' ? 0 : dice.pick([MINUTE, 5 * MINUTE, 20 * MINUTE, 2 * HOUR]);
    const own = dice.shuffle(this.nodes).map((node, index) => ({ node, at: start + index * gap }));
    const route = part === 'dns' ? own : (alongside?.visits ?? own);
    const isPartial = part !== 'dns' && dice.chance(0.4);
    const booted = part === 'kernel' || (part === 'os' && dice.chance(0.5));
    for (const { node, at } of route.slice(0, isPartial ? dice.between(1, route.length) : undefined)) {
      campaign.visits.push({ node, at, booted });
      this.happenings.push({ at, node, kind: booted ? 'reboot' : 'install', versions: { [part]: campaign.to } });
    }
  }

  rollBack({ part, visits }: Campaign): void {
    const start = Math.max(...visits.map(({ at }) => at)) + this.#dice.between(30 * MINUTE, 6 * HOUR);
    for (const [index, visit] of visits.entries()) {
      const at = start + (part === 'dns' ? 0 : index * 3 * MINUTE);
      visit.undoneAt = at;
      this.happenings.push({
        at,
        node: visit.node,
        kind: visit.booted ? 'reboot' : 'install',
        versions: { [part]: FIRST_VERSIONS[part] },
      });
    }
  }

  rebootSome(): void {
    for (const node of this.nodes.filter(() => this.#dice.chance(0.6))) {
      this.happenings.push({ at: this.#dice.between(START + 8 * DAY, END - DAY), node, kind: 'reboot' });
    }
  }

  /** When a defect with this fuse would be lit on each node that got the campaign. */
  triggers({ visits }: Campaign, fuse: Fuse): { node: string; at: number; until: number }[] {
    return visits.flatMap(({ node, at: reached, booted, undoneAt: until = END }) => {
      const boots = this.happenings.filter(
        (other) => other.node === node && other.kind === 'reboot' && other.at >= reached,
      );
      const at = fuse === 'reboot' && !booted ? Math.min(...boots.map((boot) => boot.at)) : reached;
      return at < until ? { node, at, until } : [];
    });
  }

  /** How many nodes would have had to survive the campaign's defect. Infinite if it cannot explain the outages. */
  loopholes(campaign: Campaign, outages: readonly Outage[]): number {
    const counts = (Object.keys(FUSES) as Fuse[]).map((fuse) => {
      const lit = this.triggers(campaign, fuse);
      const fits = ({ node, from }: Outage): boolean =>
        lit.some((spark) => spark.node === node && from >= spark.at && from <= spark.at + FUSES[fuse][1]);
      return outages.every(fits) ? lit.length - outages.length : Number.POSITIVE_INFINITY;
    });
    return Math.min(...counts);
  }
}

function writeUpgrades(author: Author, dice: Dice, isPooled: boolean): void {
  const parts = dice.shuffle(PARTS).slice(0, dice.between(2, 4));
  const image = isPooled ? parts.find((part) => IN_THE_IMAGE.includes(part)) : undefined;
  if (image) author.replaceNodes(image, START + DAY);
  const window = START + dice.between(2 * DAY, 4 * DAY);
  for (const part of parts.filter((other) => other !== image)) {
    const start = dice.chance(0.5) ? window + dice.between(0, HOUR) : START + dice.between(2 * DAY, 6 * DAY);
    const inPlace = author.campaigns.filter((other) => other.part !== image && other.part !== 'dns');
    author.rollOut(part, start, dice.chance(0.3) ? inPlace.at(-1) : undefined);
  }
  for (const campaign of author.campaigns) if (campaign.part !== image && dice.chance(0.2)) author.rollBack(campaign);
  author.rebootSome();
}

/** A defect breaks every node that it reaches, or now and then only those with some hardware. */
function causedOutages(author: Author, dice: Dice, guilty: Campaign, fuse: Fuse): Outage[] {
  const share = guilty.part !== 'dns' && dice.chance(0.2) ? 0.6 : 1;
  const [soonest, latest] = FUSES[fuse];
  const hit = author.triggers(guilty, fuse).filter(() => dice.chance(share));
  return hit.map(({ node, at, until }) => ({ node, from: at + dice.between(soonest, latest), until }));
}

/** People make other changes while they are upgrading, so a third of these fall within hours of a rollout's start. */
function strayOutages(author: Author, dice: Dice, isEarlier: boolean): Outage[] {
  const rollout = dice.pick(author.campaigns.filter(({ visits }) => (visits[0]?.at ?? 0) >= START + 2 * DAY));
  const began = rollout.visits[0]?.at ?? START;
  const anyTime = dice.chance(1 / 3) ? began + dice.between(0, 4 * HOUR) : dice.between(START + 2 * DAY, END - DAY);
  const from = isEarlier ? began - dice.between(MINUTE, 12 * HOUR) : anyTime;
  const until = isEarlier || dice.chance(0.5) ? END : from + dice.between(10 * MINUTE, DAY);
  const nodes = dice.shuffle(author.nodes).slice(0, dice.between(1, 3));
  // An earlier fault goes on spreading while the rollout runs.
  return nodes.map((node, index) => ({
    node,
    from: from + (isEarlier ? index * dice.between(0, 6 * HOUR) : 0),
    until,
  }));
}

export function inventStory(seed: number): Story {
  const dice = new Dice(seed);
  const author = new Author(dice);
  const pool = dice.chance(0.3) ? 'workers' : undefined;
  writeUpgrades(author, dice, pool !== undefined);
  const { happenings, campaigns } = author;
  const plot = dice.pick([
    'quiet',
    'prompt fault',
    'prompt fault',
    'prompt fault',
    'late fault',
    'late fault',
    'earlier fault',
    'unrelated fault',
    'unrelated fault',
  ] as const);
  const chosen = dice.pick(campaigns);
  const story = { plot, pool, happenings, campaigns, rule: dice.pick(DEFECTS[chosen.part]), singledOut: false };
  if (plot === 'quiet') return { ...story, outages: [] };
  if (plot === 'earlier fault' || plot === 'unrelated fault') {
    return { ...story, outages: strayOutages(author, dice, plot === 'earlier fault') };
  }
  const late: Fuse = IN_THE_IMAGE.includes(chosen.part) && dice.chance(0.7) ? 'reboot' : 'slow';
  const outages = causedOutages(author, dice, chosen, plot === 'prompt fault' ? 'prompt' : late);
  if (outages.length === 0) return { ...story, plot: 'quiet', outages };
  const own = author.loopholes(chosen, outages);
  const rivals = campaigns.filter((other) => other !== chosen && DEFECTS[other.part].includes(story.rule));
  return {
    ...story,
    outages,
    guilty: chosen,
    singledOut: rivals.every((rival) => author.loopholes(rival, outages) > own),
  };
}
