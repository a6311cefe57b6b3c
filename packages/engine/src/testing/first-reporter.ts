// How a reporter of the first release probes: one try in each round, and a burst of three when that surprises it. A burst
// changes a result only if all three tries go against it. Any change sets off a burst of every kind towards that peer.
import type { ProbeKind, ProbeResult, Samples } from '@podpath/snapshot/wire';
import { DNS_PODS, DNS_SERVICE, type Dropping } from './lossy-network.ts';

export const ROUND_SECONDS = 2;
const PEER_KINDS: ProbeKind[] = ['pod', 'pod-udp', 'pod-large', 'pod-icmp', 'host-pod', 'host'];

export interface Faults {
  dropping: Dropping;
  /** The share of a kind's tries that are lost besides, at the given peer. */
  losing?: (kind: ProbeKind, to: string | undefined) => number;
}

export class FirstReporter {
  readonly results: ProbeResult[];
  readonly #name: string;
  readonly #random: () => number;
  #tries: { second: number; result: ProbeResult; passed: boolean }[] = [];

  constructor(name: string, peers: string[], random: () => number) {
    this.#name = name;
    this.#random = random;
    this.results = [
      ...peers.flatMap((to) => PEER_KINDS.map((kind) => ({ kind, to }))),
      ...DNS_PODS.map(({ node, address }) => ({ kind: 'dns-direct', to: node, address })),
      { kind: 'dns', address: DNS_SERVICE },
    ].map((target) => ({ ...target, result: 'ok' }));
  }

  round(second: number, faults: Faults): void {
    const isDue = ({ kind, result }: ProbeResult): boolean =>
      kind === 'pod' || kind === 'dns' || (result === 'fail' && kind !== 'pod-icmp') || this.#random() < 1 / 8;
    const surprises = this.results.filter(isDue).filter((result) => {
      const passed = this.#passes(result, faults);
      this.#tries.push({ second, result, passed });
      return passed !== (result.result === 'ok');
    });
    const kinds = new Set(surprises.flatMap(({ kind }) => [kind, 'pod']));
    const changed = this.results.filter((result) => kinds.has(result.kind) && this.#burst(result, faults));
    if (changed.length === 0) return;
    for (const result of this.results) {
      if (!result.to || changed.some(({ to }) => to === result.to)) this.#burst(result, faults);
    }
  }

  /** Of the current half minute and the two before it. */
  samples(second: number): Samples {
    this.#tries = this.#tries.filter((tried) => tried.second >= second - (second % 30) - 60);
    const samples: Samples = { kinds: {}, peers: {} };
    for (const { result, passed } of this.#tries) {
      const add = ([sent, lost] = [0, 0]) => [sent + 1, lost + Number(!passed), 400];
      samples.kinds[result.kind] = add(samples.kinds[result.kind]);
      if (result.kind === 'pod') samples.peers[result.to] = add(samples.peers[result.to]);
    }
    return samples;
  }

  #passes({ kind, to }: ProbeResult, { dropping, losing }: Faults): boolean {
    const peer = to ?? DNS_PODS[Math.floor(this.#random() * DNS_PODS.length)].node;
    const onTheWay = peer === this.#name ? [] : [dropping(this.#name, peer), dropping(peer, this.#name)];
    return [...onTheWay, losing?.(kind, peer) ?? 0].every((rate) => this.#random() >= rate);
  }

  #burst(result: ProbeResult, faults: Faults): boolean {
    const wasOk = result.result === 'ok';
    const changes = [1, 2, 3].every(() => this.#passes(result, faults) !== wasOk);
    if (changes) result.result = wasOk ? 'fail' : 'ok';
    return changes;
  }
}
