// Node files that hold the right facts in another form than their parser reads.
import { IncompleteError, ParseError } from '../parse/errors.ts';
import { ifconfigAsIpAddr, isIfconfig } from './ifconfig.ts';
import { unwrapped } from './wrapped.ts';

const DEVICE_LINE = /^\d+: \S+: <|^ {4}\S|^ {7}valid_lft/;
const ROUTE_LINE =
  /^(?:(?:[a-z]+ )?(?:default|[\da-f]*[.:][\da-f.:/]+) (?:via|dev|proto|table|nhid) |\s+nexthop |blackhole )/;
const IPTABLES_LINE = /^(?:(?:\[\d+:\d+\] )?-A |:\S+ [A-Z-]+ \[|\*[a-z]+$|# |COMMIT$)/;

/** How a whole line starts, by the fact that it is read for. */
const WHOLE_LINES = new Map([
  ...['links', 'addresses', 'podLinks', 'podAddresses'].map((fact) => [fact, DEVICE_LINE] as const),
  ...['routes', 'routes6'].map((fact) => [fact, ROUTE_LINE] as const),
  ...['iptables', 'ip6tables', 'iptablesLegacy', 'ip6tablesLegacy'].map((fact) => [fact, IPTABLES_LINE] as const),
]);

/** Parses `text` for `fact`, also if it is `ifconfig`'s, or wrapped. */
export function parseAnyForm<Entries>(fact: string, text: string, parse: (text: string) => Entries): Entries {
  const wholeLine = WHOLE_LINES.get(fact);
  if (wholeLine === DEVICE_LINE && isIfconfig(text)) return parse(ifconfigAsIpAddr(text));
  if (wholeLine === IPTABLES_LINE && /^(?:Chain \S+ \(|-[PN] )/.test(text.trimStart())) {
    throw new IncompleteError(
      '`iptables -L` and `-S` list one table, and the others would look empty; save the output of `iptables-save`',
    );
  }
  try {
    return parse(text);
  } catch (error) {
    const isDamage = error instanceof ParseError && !(error instanceof IncompleteError);
    const joined = wholeLine && isDamage ? unwrapped(text, wholeLine) : undefined;
    if (joined === undefined) throw error;
    return parse(joined);
  }
}
