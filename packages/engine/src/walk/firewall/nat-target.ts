import type { NatSide } from '../packet.ts';
import { addressNumber } from '../ranges.ts';
import { OPAQUE, type Verdict } from './rule.ts';

const BRACKETED = /^\[([^\]]+)\](?::([\d-]+))?$/;
const PLAIN = /^([^:]*)(?::([\d-]+))?$/;

/** Reads `ADDRESS`, `ADDRESS:PORT`, `[ADDRESS]:PORT` or `:PORT`, as both tools print them. */
export function natTo(side: NatSide, target: string, defaultAddress?: string): Verdict {
  const [, address = target, ports] = BRACKETED.exec(target) ?? PLAIN.exec(target) ?? [];
  if (address !== '' && addressNumber(address) === undefined) return OPAQUE;
  const isPortRange = ports?.includes('-') === true;
  if (isPortRange && side === 'destination') return OPAQUE;
  const port = ports === undefined || isPortRange ? undefined : Number(ports);
  return { kind: 'nat', side, address: address || defaultAddress, port };
}
