import { Alarm, SECOND } from '../support/time.ts';

/** A node that is stuck on a question must still be heard from. */
const LONGEST_HOLD_MS = 8 * SECOND;

/**
 * Holds reports back while the node looks into a change. The engine takes a report as word that the node has looked, and
 * would otherwise judge its peers' failures against tables from before the fault.
 */
export class Inquiry {
  #over: Alarm | undefined;

  begin(): void {
    this.#over ??= new Alarm(new AbortController().signal);
  }

  end(): void {
    this.#over?.ring();
    this.#over = undefined;
  }

  async untilOver(): Promise<void> {
    await this.#over?.wait(LONGEST_HOLD_MS);
  }
}
