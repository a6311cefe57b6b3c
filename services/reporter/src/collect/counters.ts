// The counters that an engineer reads first when packets go missing. Whatever this kernel or driver lacks is left out.
import { readlinkSync } from 'node:fs';
import { basename } from 'node:path';
import type { GrownCounter, Link } from '@podpath/snapshot/wire';
import { sum } from '../support/statistics.ts';
import { readIfPossible } from './host-files.ts';
import { run } from './run.ts';

export type Counter = Pick<GrownCounter, 'source' | 'name' | 'device'> & { value: number };

/** Columns of `/proc/net/dev`, after the device's name. */
const LINK_COLUMNS = { rx_errors: 2, rx_dropped: 3, tx_errors: 10, tx_dropped: 11 };

function rowsOf(text: string): string[][] {
  return text
    .split('\n')
    .filter((line) => line.trim())
    .map((line) => line.trim().split(/\s+/));
}

function sumOfHex(rows: string[][], column: number): number {
  return sum(rows, (row) => Number.parseInt(row[column] ?? '', 16) || 0);
}

/** The files of `/proc/net/stat` have a heading, and a row of hexadecimal numbers for each CPU. */
function perCpu(source: string, text: string, names: string[]): Counter[] {
  const [heading = [], ...rows] = rowsOf(text);
  return names
    .filter((name) => heading.includes(name))
    .map((name) => ({ source, name, value: sumOfHex(rows, heading.indexOf(name)) }));
}

/** `/proc/net/snmp` has a row of names and a row of values for each protocol. */
function snmp(protocol: string, text: string, names: string[]): Counter[] {
  const [heading = [], values = []] = rowsOf(text).filter(([first]) => first === `${protocol}:`);
  return names
    .filter((name) => heading.includes(name))
    .map((name) => ({ source: protocol.toLowerCase(), name, value: Number(values[heading.indexOf(name)]) }));
}

/** `read` gives a file of `/proc/net`, or an empty text. */
export function parseKernelCounters(read: (file: string) => string, devices: readonly string[]): Counter[] {
  const [protocols, softnet] = [read('snmp'), rowsOf(read('softnet_stat'))];
  const neighbours = ['arp_cache', 'ndisc_cache'].flatMap((table) =>
    perCpu('neighbour', read(`stat/${table}`), ['table_fulls']),
  );
  const links = rowsOf(read('dev').replaceAll(':', ' ')).filter(([device = '']) => devices.includes(device));
  return [
    ...perCpu('conntrack', read('stat/nf_conntrack'), ['insert_failed', 'drop', 'early_drop']),
    ...snmp('Udp', protocols, ['RcvbufErrors', 'SndbufErrors', 'InCsumErrors']),
    ...snmp('Tcp', protocols, ['RetransSegs']),
    ...(softnet.length > 0 ? [{ source: 'softnet', name: 'dropped', value: sumOfHex(softnet, 1) }] : []),
    ...neighbours.slice(0, 1).map((first) => ({ ...first, value: sum(neighbours, ({ value }) => value) })),
    ...links.flatMap(([device, ...values]) =>
      Object.entries(LINK_COLUMNS).map(([name, column]) => ({
        source: 'link',
        name,
        device,
        value: Number(values[column]),
      })),
    ),
  ];
}

/** Of `ethtool -S`: the packets that EC2 dropped because the instance went over one of its limits. */
export function parseAllowances(device: string, text: string): Counter[] {
  return [...text.matchAll(/^\s*(\w+_allowance_exceeded): (\d+)/gm)].map(([, name = '', value]) => ({
    source: 'ethtool',
    name,
    device,
    value: Number(value),
  }));
}

function isEna(device: string): boolean {
  try {
    return basename(readlinkSync(`/sys/class/net/${device}/device/driver`)) === 'ena';
  } catch {
    return false;
  }
}

/** Pods' own devices are left out: they come and go, and drop what a pod that is starting or ending cannot take. */
export async function readCounters(links: readonly Link[]): Promise<Counter[]> {
  const devices = links
    .filter(({ name, kind }) => kind !== 'veth' || /^(eth|en)\w*\d$/.test(name))
    .map(({ name }) => name);
  const counters = parseKernelCounters((file) => readIfPossible(`/proc/net/${file}`) ?? '', devices);
  for (const device of devices.filter(isEna)) {
    counters.push(...parseAllowances(device, await run(['ethtool', '-S', device]).catch(() => '')));
  }
  return counters;
}

export function cpuPressure(): number | undefined {
  const share = /^some .*avg60=([\d.]+)/.exec(readIfPossible('/proc/pressure/cpu') ?? '')?.[1];
  return share === undefined ? undefined : Math.round(Number(share));
}
