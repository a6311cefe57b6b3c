import type { Channel, ChannelEvents, FromProbe, PodView, ToProbe } from '../channel/messages.ts';
import type { Check, CheckOutcome } from '../checks/check.ts';
import type { ProbeRequest } from '../probing/message.ts';
import type { Identity, Job, Outcome } from '../probing/target.ts';
import type { Train, TrainCounts } from '../probing/train.ts';
import { log } from '../support/log.ts';
import { SECOND } from '../support/time.ts';

/** Several times the longest burst. A probe that takes longer is stuck, and counts as gone. */
const ANSWER_TIMEOUT_MS = 20 * SECOND;

/** While the two DaemonSets roll, the probe may be of a release that spaces a burst's tries 200 ms apart. */
function forOlderProbe(job: Job): Job {
  return { ...job, attempts: Math.min(job.attempts, job.expectPass ? 10 : 3) };
}

interface Listeners {
  /** The probe came or went. */
  onChange(): void;
  onHeard(request: ProbeRequest): void;
}

/** The node reporter's handle on its pod probe, which may come and go at any moment. */
export class PodProbe implements ChannelEvents<FromProbe> {
  /** Undefined while the probe is not running. */
  view: PodView | undefined;
  /** How late its timers run. */
  lateMs = 0;
  channel: Channel<ToProbe> | undefined;
  readonly #listeners: Listeners;
  readonly #waiting = new Map<number, (answer?: FromProbe) => void>();
  #identity: Identity | undefined;
  #isOpen = false;
  #lastId = 0;

  constructor(listeners: Listeners) {
    this.#listeners = listeners;
  }

  identify(identity: Identity): void {
    this.#identity = identity;
    this.channel?.send({ type: 'identity', identity });
  }

  /**
   * An outcome for each job, or none if the probe went away: that says nothing about the network. Jobs that have ended
   * after `earlyAfterMs` do not wait for the others.
   */
  run(jobs: Job[], earlyAfterMs?: number): Promise<Outcome | undefined>[] {
    if (jobs.length === 0) return [];
    const settlers: ((outcome: Outcome | undefined) => void)[] = [];
    const outcomes = jobs.map(() => new Promise<Outcome | undefined>((resolve) => settlers.push(resolve)));
    const sendable = this.view?.canCount ? jobs : jobs.map(forOlderProbe);
    const onEarly = (early: (Outcome | null)[]): void => {
      for (const [index, outcome] of early.entries()) if (outcome) settlers[index]?.(outcome);
    };
    void this.#ask((id) => ({ type: 'run', id, jobs: sendable, earlyAfterMs }), onEarly).then((answer) => {
      const last = answer?.type === 'outcomes' ? answer : undefined;
      this.lateMs = last?.lateMs ?? 0;
      for (const [index, settle] of settlers.entries()) settle(last?.outcomes[index]);
    });
    return outcomes;
  }

  async count(trains: Train[]): Promise<TrainCounts[]> {
    if (trains.length === 0 || !this.view?.canCount) return [];
    const answer = await this.#ask((id) => ({ type: 'count', id, trains }));
    return answer?.type === 'counts' ? answer.counts : [];
  }

  async check(check: Check): Promise<CheckOutcome | undefined> {
    if (!this.view?.canCount) return undefined;
    const answer = await this.#ask((id) => ({ type: 'check', id, check }));
    return answer?.type === 'checked' ? answer.outcome : undefined;
  }

  async look(): Promise<void> {
    const answer = await this.#ask((id) => ({ type: 'look', id }));
    if (answer?.type !== 'view' || !this.#isOpen) return;
    const arrived = this.view === undefined;
    this.view = answer.view;
    if (!arrived) return;
    log.info('the pod probe is running', { addresses: answer.view.addresses.join(' ') });
    this.#listeners.onChange();
  }

  onOpen(): void {
    this.#isOpen = true;
    if (this.#identity) this.identify(this.#identity);
    void this.look();
  }

  onMessage(message: FromProbe): void {
    if (message.type === 'heard') this.#listeners.onHeard(message.request);
    else this.#waiting.get(message.id)?.(message);
  }

  onClose(): void {
    if (this.view) log.info('the pod probe has gone');
    this.#isOpen = false;
    this.view = undefined;
    for (const finish of this.#waiting.values()) finish();
    this.#listeners.onChange();
  }

  #ask(
    question: (id: number) => ToProbe,
    onEarly?: (outcomes: (Outcome | null)[]) => void,
  ): Promise<FromProbe | undefined> {
    if (!this.#isOpen) return Promise.resolve(undefined);
    const id = ++this.#lastId;
    return new Promise((resolve) => {
      const timer = setTimeout(() => this.channel?.reset(), ANSWER_TIMEOUT_MS);
      this.#waiting.set(id, (answer) => {
        if (answer?.type === 'early') return onEarly?.(answer.outcomes);
        clearTimeout(timer);
        this.#waiting.delete(id);
        resolve(answer);
      });
      this.channel?.send(question(id));
    });
  }
}
