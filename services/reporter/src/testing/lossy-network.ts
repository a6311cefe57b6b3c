// A node's meter on a simulated network, with a seeded source of chance and a clock of its own.
import type { NodeEntries, PathCounts } from '@podpath/snapshot/wire';
import { STEP_MS } from '../loss/meter.ts';
import { Quality } from '../loss/quality.ts';
import { Results } from '../node/results.ts';
import { dueTargets, roundMs } from '../node/schedule.ts';
import { planTargets } from '../node/targets.ts';
import type { Target } from '../probing/target.ts';
import { type Answer, countTrain, type Train } from '../probing/train.ts';

export interface Conditions {
  /** The shares of packets that are lost on the way out and on the way back. */
  out?: number;
  back?: number;
  rttMs?: number;
  peerLateMs?: number;
}

type Facts = { [Name in 'counts' | 'starved' | 'survey']: NodeEntries[Name][] };

/** Park and Miller's generator. */
function seeded(seed: number): () => number {
  let state = seed * 48_271 + 1;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

export class LossyNetwork {
  /** `share` is how far through its train a datagram is. */
  conditions: (target: Target, share: number) => Conditions = () => ({});
  lateMs = 0;
  now = 0;
  readonly results = new Results({ has: () => true, add: () => {} });
  readonly quality: Quality;
  readonly changes: { at: number; counts: PathCounts[] }[] = [];
  /** The trains of each step that sent any. */
  readonly sent: Train[][] = [];
  readonly #random: () => number;
  #round = 0;
  #roundDueAt = 0;

  constructor(peerCount: number, seed = 1) {
    this.#random = seeded(seed);
    this.quality = new Quality(this.results, {
      send: async (trains) => {
        this.sent.push(trains);
        return trains.map((train) => countTrain(this.#answers(train), this.lateMs));
      },
      lateMs: () => this.lateMs,
      cpuPressure: () => 90,
      counters: { noteQuiet: async () => {}, grown: async () => [] },
      onChange: () => this.changes.push({ at: this.now, counts: this.facts.counts }),
    });
    const peers = Array.from({ length: peerCount }, (_, index) => ({
      node: `n${index + 1}`,
      podAddresses: [`10.244.${index + 1}.5`],
      podPort: 9788,
      hostAddresses: [`10.0.0.${index + 1}`],
      hostPort: 9787,
    }));
    const dnsEndpoints = [1, 2].map((number) => ({ node: `n${number}`, address: `10.244.${number}.53` }));
    const podResolver = [{ nameservers: ['10.96.0.10'], search: [] }];
    this.results.retarget(
      planTargets({
        node: 'self',
        options: {
          hostPort: 9787,
          allowedCidrs: [],
          skipped: [],
          egress: { host: 'example.com', port: 443 },
          upstreamName: 'example.com',
        },
        plan: { id: '1', key: 'k', peers, dnsEndpoints },
        pod: { port: 9788, addresses: ['10.244.0.5'], gateways: [], mtu: 1450, canPing: false, facts: { podResolver } },
        hostAddresses: ['10.0.0.100'],
      }),
    );
    this.setResults(() => true);
  }

  get facts(): Facts {
    return this.quality.toFacts() as Facts;
  }

  /** What the prober has confirmed. */
  setResults(passes: (target: Target) => boolean): void {
    for (const planned of this.results.targets) this.results.record(planned, { passed: passes(planned.target) });
  }

  /** Returns how many seconds passed until `isDone`, or Infinity. */
  async run(seconds: number, isDone = (): boolean => false): Promise<number> {
    const startedAt = this.now;
    while (this.now - startedAt < seconds * 1000) {
      if (this.now >= this.#roundDueAt) this.#probe();
      await this.quality.step(() => this.now);
      this.now += STEP_MS;
      if (isDone()) return (this.now - startedAt) / 1000;
    }
    return Infinity;
  }

  #probe(): void {
    this.#roundDueAt = this.now + roundMs(this.results.targets);
    for (const planned of dueTargets(this.results, this.#round++)) {
      const { target } = planned;
      const [first, second] = this.#answers({ target, tries: 2 });
      const isTcp = ['pod', 'host', 'host-pod'].includes(target.kind);
      const rttMicros = (first?.rttMicros ?? 0) + (isTcp ? (second?.rttMicros ?? 210_000) : 0);
      this.quality.meter.sample(planned, { passed: first !== undefined, rttMicros }, this.now);
    }
  }

  #answers({ target, tries }: Train): (Answer | undefined)[] {
    let seen = 0;
    return Array.from({ length: tries }, (_, index) => {
      const { out = 0, back = 0, rttMs = 0.5, peerLateMs = 0 } = this.conditions(target, index / tries);
      if (this.#random() < out) return undefined;
      seen++;
      const rttMicros = 1000 * (rttMs + this.#random() * (peerLateMs + this.lateMs));
      if (this.#random() < back) return undefined;
      return target.name === undefined ? { rttMicros, seen, peerLateMs } : { rttMicros };
    });
  }
}
