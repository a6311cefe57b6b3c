import type { Driver, Offloads } from '../wire/index.ts';
import { notOutputOf, ParseError } from './errors.ts';
import { defined, requiredText } from './json.ts';
import { forEachLine, splitAt } from './lines.ts';

const WANTED_FEATURE = /^(?:[rt]x-checksumming|tx-checksum-ip[\w-]*|[rt]x-udp_t[\w-]*|tx-ipx?ip\d?-segmentation)$/;

function forEachField(text: string, command: string, read: (name: string, value: string) => void): void {
  forEachLine(text, (line) => {
    const field = splitAt(line, ':');
    if (!field) throw notOutputOf(command);
    read(...field);
  });
}

/** `ethtool -k DEVICE`, cut down to the checksum and tunnel features. */
export function parseOffloads(device: string, text: string): Offloads {
  const features: Record<string, boolean> = {};
  forEachField(text, 'ethtool -k', (name, value) => {
    if (/^(?:Features for|Offload parameters for|Cannot get) /.test(name)) return;
    if (!/^(?:on|off|n\/a)\b/.test(value)) throw notOutputOf('ethtool -k');
    if (WANTED_FEATURE.test(name)) features[name] = value.startsWith('on');
  });
  return { device, features };
}

/** `ethtool -i DEVICE`. */
export function parseDriver(device: string, text: string): Driver {
  const fields = new Map<string, string>();
  forEachField(text, 'ethtool -i', (name, value) => fields.set(name, value));
  if (!fields.has('driver')) throw new ParseError('there is no "driver:" line', 1);
  return defined({
    device,
    driver: requiredText(fields.get('driver'), "the driver's name"),
    version: fields.get('version') || undefined,
  });
}
