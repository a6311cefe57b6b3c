import type { CheckResult } from '@podpath/snapshot/wire';
import { formatEndpoint } from '../support/addresses.ts';
import { SECOND, sleep } from '../support/time.ts';
import type { Check, CheckOutcome } from './check.ts';

interface Senders {
  /** No outcome while the pod probe is away. */
  fromPod(check: Check): Promise<CheckOutcome | undefined>;
  fromHost(check: Check): Promise<CheckOutcome>;
  onChange(): void;
}

const EVERY_MS = 15 * SECOND;
const IN_DOUBT_EVERY_MS = 2 * SECOND;
/** Tries in a row that change a result. Each of them already outlasts several lost packets. */
const TRIES_TO_CHANGE = { ok: 2, fail: 4 };

/** A URL's credentials and query may be secret, and stay on the node. */
function targetOf({ type, host, port = 0, url = '' }: Check): string {
  if (type === 'dns') return host;
  if (type === 'tcp') return formatEndpoint({ host, port });
  const { origin, pathname } = new URL(url);
  return `${origin}${pathname}`;
}

/** Tries the user's own targets from the pod, and keeps the `checks` fact. */
export class Checks {
  readonly #checks: readonly Check[];
  readonly #senders: Senders;
  readonly #results = new Map<Check, CheckResult>();
  /** Tries in a row that disagreed with the result. */
  readonly #dissent = new Map<Check, number>();

  constructor(checks: readonly Check[], senders: Senders) {
    this.#checks = checks;
    this.#senders = senders;
  }

  async run(signal: AbortSignal): Promise<void> {
    const repeat = async (check: Check): Promise<void> => {
      while (!signal.aborted) {
        const isSettled = await this.tryOnce(check);
        // Uneven, so that a cluster's nodes do not all call at once.
        await sleep((isSettled ? EVERY_MS : IN_DOUBT_EVERY_MS) * (0.8 + 0.4 * Math.random()), signal);
      }
    };
    await Promise.all(this.#checks.map(repeat));
  }

  /** Returns whether the check's result is beyond doubt. */
  async tryOnce(check: Check): Promise<boolean> {
    const outcome = await this.#senders.fromPod(check);
    if (!outcome) return false;
    const { failure, status, address } = outcome;
    const result = failure ? 'fail' : 'ok';
    const known = this.#results.get(check);
    const agrees = known ? known.result === result && known.failure === failure : !failure;
    const dissent = agrees ? 0 : (this.#dissent.get(check) ?? 0) + 1;
    this.#dissent.set(check, dissent < TRIES_TO_CHANGE[result] ? dissent : 0);
    if (agrees && known) return true;
    if (!agrees && dissent < TRIES_TO_CHANGE[result]) return false;
    // The host is given the pod's answer, since its own resolver knows no name of the cluster.
    const control = failure && (await this.#senders.fromHost({ ...check, address }));
    const passesFromHost = control ? !control.failure : undefined;
    const { name, type } = check;
    this.#results.set(check, { name, type, target: targetOf(check), result, failure, status, passesFromHost });
    this.#senders.onChange();
    return true;
  }

  toFact(): CheckResult[] {
    return this.#checks.flatMap((check) => this.#results.get(check) ?? []);
  }
}
