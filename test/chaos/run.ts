// A fleet that reports to a stack and keeps changing, a receiver for its alerts, and the ledger of both.
import type { ServerResponse } from 'node:http';
import { type Receiver, startReceiver } from '@podpath/alerts/testing';
import fc from 'fast-check';
import { expect, vi } from 'vitest';
import { FAULTS, Fleet, type SimulatedCluster } from '../fleet/index.ts';
import type { Answer } from '../fleet/transport.ts';
import { type Incident, type Injected, Ledger } from './ledger.ts';
import type { Stack } from './stack.ts';

/** DNS runs on the nodes before this one. */
const FIRST_PLAIN_NODE = 2;
const CHOICES = 10_000;

export interface RunSize {
  clusters: number;
  nodes: number;
  changesPerSecond: number;
}

export function eventually<Result>(check: () => Result | Promise<Result>): Promise<Result> {
  return vi.waitFor(check, { timeout: 120_000, interval: 100 });
}

/** Picks by the tests' seed. */
function createDice(): <Item>(items: readonly Item[]) => Item {
  const rolls = fc.sample(fc.noBias(fc.nat()), CHOICES);
  let rolled = 0;
  return (items) => items[rolls[rolled++ % CHOICES] % items.length];
}

export class Run {
  readonly stack: Stack;
  readonly ledger = new Ledger();
  readonly fleet: Fleet;
  readonly answers: Answer[] = [];
  /** Only the script of the run rolls these dice, so that timing cannot change what it picks. */
  readonly pick = createDice();
  /** While it is set, the receiver answers 503. */
  isReceiverDown = false;
  #receiver?: Receiver;
  #churn?: NodeJS.Timeout;
  #isCatchingUp = false;

  constructor(stack: Stack) {
    this.stack = stack;
    this.fleet = new Fleet({
      urls: stack.apis.map(({ url }) => url),
      call: stack.call,
      onAcknowledged: (acknowledged) => this.ledger.changes.push(acknowledged),
      onAnswer: (_, answer) => this.answers.push(answer),
    });
  }

  async start({ clusters, nodes, changesPerSecond }: RunSize): Promise<void> {
    this.#receiver = await startReceiver();
    this.#receiver.respond = (response, request) => this.#receive(response, request);
    await this.stack.call('POST', '/v1/channels', { type: 'webhook', url: this.#receiver.url });
    for (let added = 0; added < clusters; added++) await this.fleet.addCluster(nodes);
    await this.fleet.settle();
    await this.untilHealthy();
    this.fleet.start({ churn: 0 });
    const pick = createDice();
    const changeOne = (): void => {
      // A slow machine gets as much load as it can take, and no more.
      if (this.#isCatchingUp || this.fleet.unacknowledged >= changesPerSecond) return;
      const cluster = pick(this.fleet.clusters);
      cluster.change(pick(cluster.model.machines).index);
    };
    this.#churn = setInterval(changeOne, 1000 / changesPerSecond);
  }

  /** Each fault gets a cluster of its own, or alerts would rightly treat the second as a flap. */
  unharmedCluster(): SimulatedCluster {
    const harmed = this.ledger.faults.map(({ cluster }) => cluster);
    return this.pick(this.fleet.clusters.filter(({ name }) => !harmed.includes(name)));
  }

  inject(cluster: SimulatedCluster): Injected {
    const rule = this.pick(FAULTS);
    const { index } = this.pick(cluster.model.machines.slice(FIRST_PLAIN_NODE));
    const fault = { cluster: cluster.name, node: cluster.inject(index, rule).name, rule };
    this.ledger.faults.push(fault);
    return fault;
  }

  repair({ cluster: name, node }: Injected): void {
    const cluster = this.fleet.clusters.find((candidate) => candidate.name === name);
    cluster?.repair(cluster.model.machine(node).index);
  }

  async incidents(): Promise<Incident[]> {
    return (await this.stack.call('GET', '/v1/incidents?limit=200')).body.data;
  }

  async untilTried({ cluster }: Injected, times: number): Promise<void> {
    await eventually(() => expect(this.ledger.attemptsAt(cluster, 'opened').length).toBeGreaterThanOrEqual(times));
  }

  /** Until its alert has arrived, and its incident names the rule and the node. */
  async untilAlerted({ cluster, node, rule }: Injected): Promise<void> {
    await eventually(() => expect(this.ledger.hasArrived(cluster, 'opened'), `the alert of ${cluster}`).toBe(true));
    await eventually(async () => {
      const incidents = (await this.incidents()).filter((incident) => incident.cluster.name === cluster);
      expect(incidents.at(-1)?.finding).toMatchObject({ rule, nodes: [node] });
    });
  }

  async untilHealthy(): Promise<void> {
    await eventually(async () => {
      const { data } = (await this.stack.call('GET', '/v1/clusters?limit=200')).body;
      expect(data.map(({ status }) => status)).toEqual(this.fleet.clusters.map(() => 'healthy'));
    });
  }

  /** Waits until every change so far is acknowledged. New ones pause, or that moment might never come. */
  async catchUp(): Promise<void> {
    this.#isCatchingUp = true;
    await this.fleet.settle();
    this.#isCatchingUp = false;
  }

  /** Ends the everyday changes, and waits until the last is acknowledged. */
  async calm(): Promise<void> {
    clearInterval(this.#churn);
    await this.fleet.settle();
  }

  async close(): Promise<void> {
    clearInterval(this.#churn);
    await Promise.all([this.fleet.stop(), this.#receiver?.close()]);
  }

  #receive(response: ServerResponse, { headers, body, json }: Receiver['requests'][number]): void {
    const accepted = !this.isReceiverDown;
    const cluster = json.data.cluster.name;
    this.ledger.attempts.push({ id: headers['webhook-id'], body, type: json.type, cluster, accepted });
    response.writeHead(accepted ? 200 : 503).end();
  }
}
