import type { Channel, ChannelEvents, FromProbe, PodView, ToProbe } from '../channel/messages.ts';
import type { ProbeRequest } from '../probing/message.ts';
import type { Identity, Job, Outcome } from '../probing/target.ts';
import { log } from '../support/log.ts';
import { SECOND } from '../support/time.ts';

/** Several times the longest burst. A probe that takes longer is stuck, and counts as gone. */
const ANSWER_TIMEOUT_MS = 10 * SECOND;

interface Listeners {
  /** The probe came or went. */
  onChange(): void;
  onHeard(request: ProbeRequest): void;
}

/** The node reporter's handle on its pod probe, which may come and go at any moment. */
export class PodProbe implements ChannelEvents<FromProbe> {
  /** Undefined while the probe is not running. */
  view: PodView | undefined;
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

  /** No outcomes if the probe went away: that says nothing about the network. */
  async run(jobs: Job[]): Promise<Outcome[]> {
    if (jobs.length === 0) return [];
    const answer = await this.#ask((id) => ({ type: 'run', id, jobs }));
    return answer?.type === 'outcomes' ? answer.outcomes : [];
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

  #ask(question: (id: number) => ToProbe): Promise<FromProbe | undefined> {
    if (!this.#isOpen) return Promise.resolve(undefined);
    const id = ++this.#lastId;
    return new Promise((resolve) => {
      const timer = setTimeout(() => this.channel?.reset(), ANSWER_TIMEOUT_MS);
      this.#waiting.set(id, (answer) => {
        clearTimeout(timer);
        this.#waiting.delete(id);
        resolve(answer);
      });
      this.channel?.send(question(id));
    });
  }
}
