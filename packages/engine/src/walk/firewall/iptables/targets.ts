import { withConnectionMark } from '../../conntrack.ts';
import { natTo } from '../nat-target.ts';
import { always, change, OPAQUE, type Statement, skipTracking } from '../rule.ts';
import { type Clause, hasOption, type Option, optionValue, readMark } from './syntax.ts';

/** These let the packet go on, and change nothing that decides its way. */
const HARMLESS = new Set([
  ...['LOG', 'NFLOG', 'ULOG', 'TRACE', 'AUDIT', 'TCPMSS', 'TCPOPTSTRIP', 'CHECKSUM', 'CLASSIFY', 'DSCP', 'TOS'],
  ...['ECN', 'SECMARK', 'CONNSECMARK', 'SET', 'TEE', 'IDLETIMER', 'RATEEST', 'LED', 'FLOWOFFLOAD'],
]);

/** `--set-xmark`, as which `iptables-save` prints every way of setting a mark, or the `--set-mark` that people type. */
function markSetter(options: readonly Option[]): ((mark: number) => number) | undefined {
  const xor = optionValue(options, '--set-xmark');
  const operand = readMark(xor ?? optionValue(options, '--set-mark') ?? 'none');
  if (!operand) return undefined;
  const cleared = xor === undefined ? operand.mask | operand.value : operand.mask;
  return (mark) => ((mark & ~cleared) ^ operand.value) >>> 0;
}

function setMark(options: readonly Option[]): Statement {
  const set = markSetter(options);
  return set ? change((packet) => ({ ...packet, mark: set(packet.mark) })) : always(OPAQUE);
}

function setConnectionMark(options: readonly Option[]): Statement {
  if (options.some(({ name }) => name.endsWith('-shift-mark'))) return always(OPAQUE);
  const mask = (name: string): number => Number(optionValue(options, name) ?? optionValue(options, '--mask') ?? -1);
  const [packetMask, connectionMask] = [mask('--nfmask'), mask('--ctmask')];
  if (hasOption(options, '--save-mark')) {
    return change((packet) =>
      withConnectionMark(packet, ((packet.connection?.mark ?? 0) & ~connectionMask) ^ (packet.mark & packetMask)),
    );
  }
  if (hasOption(options, '--restore-mark')) {
    return change((packet) => {
      if (!packet.connection) return packet;
      return { ...packet, mark: ((packet.mark & ~packetMask) ^ (packet.connection.mark & connectionMask)) >>> 0 };
    });
  }
  const set = markSetter(options);
  return set ? change((packet) => withConnectionMark(packet, set(packet.connection?.mark ?? 0))) : always(OPAQUE);
}

function toPorts(options: readonly Option[]): string {
  const ports = optionValue(options, '--to-ports');
  return ports === undefined ? '' : `:${ports}`;
}

export function compileTarget({ name, options }: Clause): Statement {
  switch (name) {
    case 'ACCEPT':
      return always({ kind: 'accept' });
    case 'DROP':
      return always({ kind: 'drop' });
    case 'REJECT':
      return always({ kind: 'reject' });
    case 'RETURN':
      return always({ kind: 'return' });
    case 'MARK':
      return setMark(options);
    case 'CONNMARK':
      return setConnectionMark(options);
    case 'NOTRACK':
      return skipTracking;
    case 'CT':
      return hasOption(options, '--notrack') ? skipTracking : always(true);
    case 'DNAT':
      return always(natTo('destination', optionValue(options, '--to-destination') ?? ''));
    case 'SNAT':
      return always(natTo('source', optionValue(options, '--to-source') ?? ''));
    case 'MASQUERADE':
      return always(natTo('source', toPorts(options), 'device'));
    case 'REDIRECT':
      return always(natTo('destination', toPorts(options), 'device'));
    default:
      // Any other extension, such as NFQUEUE, reads as a jump to a chain that is not there, which is unknown.
      return HARMLESS.has(name) ? always(true) : always({ kind: 'jump', chain: name });
  }
}
