import { lookup } from 'node:dns/promises';
import { ignore } from '../probing/transport.ts';
import { isOrdinaryAddress } from '../support/addresses.ts';
import { MINUTE, monotonic } from '../support/time.ts';

const LOOKUP_GAP_MS = MINUTE;

/**
 * The address of a name outside the cluster, by the host's DNS. It is kept for as long as it works, so that
 * round-robin DNS does not make a quiet node's facts change.
 */
export class OutsideAddress {
  address: string | undefined;
  readonly #host: string | undefined;
  #doubted = true;
  #lookedUpAt = -Infinity;

  constructor(host: string | undefined) {
    this.#host = host;
  }

  doubt(): void {
    this.#doubted = true;
  }

  /** Looks it up in the background if need be: a dead resolver must not hold up a round. */
  refresh(): void {
    if (this.#host === undefined || !this.#doubted || monotonic() - this.#lookedUpAt < LOOKUP_GAP_MS) return;
    this.#lookedUpAt = monotonic();
    lookup(this.#host, { all: true }).then((answers) => {
      // IPv4 first: IPv6 pods often have no way out, by design.
      const addresses = answers.sort((a, b) => a.family - b.family).map(({ address }) => address);
      if (!addresses.includes(this.address ?? '')) this.address = addresses.find(isOrdinaryAddress);
      this.#doubted = false;
    }, ignore);
  }
}
