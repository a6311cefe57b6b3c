import { setTimeout as sleep } from 'node:timers/promises';
import type { Change, Report } from '@podpath/snapshot/wire';
import type { Call } from '../support/service.ts';
import { SimulatedCluster } from './cluster.ts';
import { ClusterModel } from './model.ts';
import type { Line, SimulatedReporter } from './reporter.ts';
import { type Answer, exchange, requestBytes } from './transport.ts';

export const REPORT_INTERVAL_MS = 25_000;
const AT_ONCE = 16;

export interface Acknowledged {
  cluster: string;
  /** Absent for the cluster reporter. */
  node?: string;
  change: Change;
}

export interface FleetOptions {
  /** API processes, which are tried in turn. The list may be changed while the fleet runs. */
  urls: string[];
  /** With a key that may add clusters. */
  call: Call;
  onAcknowledged?(acknowledged: Acknowledged): void;
  onAnswer?(report: Report, answer: Answer, milliseconds: number): void;
}

export async function inParallel<Item>(items: readonly Item[], work: (item: Item) => Promise<unknown>): Promise<void> {
  const queue = items.values();
  const drain = async (): Promise<void> => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, drain));
}

/** Simulated clusters that report to a real service. */
export class Fleet {
  readonly clusters: SimulatedCluster[] = [];
  /** Bytes include the HTTP headers. Status 0 counts requests that got no answer. */
  readonly traffic = { requests: 0, sentBytes: 0, statuses: {} as Record<number, number> };
  readonly options: FleetOptions;
  readonly #churns: NodeJS.Timeout[] = [];

  constructor(options: FleetOptions) {
    this.options = options;
  }

  get reporters(): SimulatedReporter[] {
    return this.clusters.flatMap((cluster) => cluster.reporters);
  }

  get unacknowledged(): number {
    return this.reporters.reduce((sum, reporter) => sum + reporter.unacknowledged, 0);
  }

  async addCluster(
    nodes: number,
    { services = nodes, grace, model }: { services?: number; grace?: object; model?: ClusterModel } = {},
  ): Promise<SimulatedCluster> {
    const name = `simulated-${this.clusters.length}`;
    const { status, body } = await this.options.call('POST', '/v1/clusters', { name });
    if (status !== 201) throw new Error(`could not add ${name}: ${JSON.stringify(body)}`);
    if (grace) await this.options.call('PATCH', `/v1/clusters/${name}`, { grace });
    const lineFor = (node?: string): Line => ({
      post: (report) => this.#post(body.token, report),
      acknowledged: (change) => this.options.onAcknowledged?.({ cluster: name, node, change }),
    });
    const cluster = new SimulatedCluster(body, model ?? new ClusterModel(nodes, services), lineFor);
    this.clusters.push(cluster);
    return cluster;
  }

  /** Reports as fast as the service allows, until every node has its plan and nothing is unacknowledged. */
  async settle(limitMs = 120_000): Promise<void> {
    for (const deadline = Date.now() + limitMs; Date.now() < deadline; await sleep(250)) {
      const unplanned = this.clusters.flatMap(({ nodes }) => nodes.filter((node) => !node.hasFullPlan));
      const behind = this.reporters.filter((reporter) => reporter.unacknowledged > 0);
      const due = new Set([...behind, ...unplanned.map((node) => node.reporter)]);
      if (due.size === 0) return;
      await inParallel([...due], (reporter) => reporter.reportNow());
    }
    throw new Error(`the fleet did not settle; its answers were ${JSON.stringify(this.traffic.statuses)}`);
  }

  /** Reporters keep their own time from now on, spread over one interval. `churn` is the share that changes a minute. */
  start({ churn = 0.01, clusters = this.clusters }: { churn?: number; clusters?: SimulatedCluster[] } = {}): void {
    for (const reporter of clusters.flatMap(({ reporters }) => reporters))
      reporter.start(Math.random() * REPORT_INTERVAL_MS);
    const nodes = clusters.flatMap((cluster) => cluster.nodes.map((_, node) => ({ cluster, node })));
    const changeOne = (): void => {
      const chosen = nodes[Math.floor(Math.random() * nodes.length)];
      chosen?.cluster.change(chosen.node);
    };
    if (churn > 0) this.#churns.push(setInterval(changeOne, 60_000 / (nodes.length * churn)));
  }

  /** Waits for the requests in flight. What is unacknowledged stays, for `settle` or the next `start`. */
  async stop(): Promise<void> {
    for (const churn of this.#churns.splice(0)) clearInterval(churn);
    await Promise.all(this.reporters.map((reporter) => reporter.stop()));
  }

  async #post(token: string, report: Report): Promise<Answer> {
    const { urls, onAnswer } = this.options;
    const url = new URL(urls[this.traffic.requests++ % urls.length] ?? '');
    const request = requestBytes(token, report);
    const sentAt = performance.now();
    this.traffic.sentBytes += request.length;
    const answer = await exchange(url, request);
    this.traffic.statuses[answer.status] = (this.traffic.statuses[answer.status] ?? 0) + 1;
    onAnswer?.(report, answer, performance.now() - sentAt);
    return answer;
  }
}
