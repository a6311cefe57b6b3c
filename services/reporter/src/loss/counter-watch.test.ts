import { expect, it } from 'vitest';
import { parseAllowances, parseKernelCounters } from '../collect/counters.ts';
import { CounterWatch } from './counter-watch.ts';

const FILES = {
  'stat/nf_conntrack': `entries  clashres found new invalid ignore delete chainlength insert insert_failed drop early_drop icmp_error
00000010  00000000 00000000 00000000 00000000 00000000 00000000 00000000 00000000 0000000a 00000001 00000000 00000000
00000010  00000000 00000000 00000000 00000000 00000000 00000000 00000000 00000000 00000010 00000001 00000000 00000000`,
  snmp: `Udp: InDatagrams NoPorts InErrors OutDatagrams RcvbufErrors SndbufErrors
Udp: 90 1 12 95 12 0
UdpLite: InDatagrams NoPorts InErrors OutDatagrams RcvbufErrors SndbufErrors
UdpLite: 0 0 0 0 7 0`,
  softnet_stat: '000014c0 00000003 00000000\n0000803e 0000000c 00000001',
  dev: `Inter-|   Receive                                                |  Transmit
 face |bytes    packets errs drop fifo frame compressed multicast|bytes    packets errs drop fifo colls carrier compressed
  eth0:123456789 900 4 5 0 0 0 0 7000 80 0 6 0 0 0 0
 veth1: 100 1 0 9 0 0 0 0 100 1 0 9 0 0 0 0`,
};

it("adds up each CPU's counters, and leaves out what the kernel lacks", () => {
  const counters = parseKernelCounters((file) => FILES[file] ?? '', ['eth0']).filter(({ value }) => value > 0);
  expect(counters.map(({ source, name, value }) => `${source} ${name} ${value}`)).toEqual([
    'conntrack insert_failed 26',
    'conntrack drop 2',
    'udp RcvbufErrors 12',
    'softnet dropped 15',
    'link rx_errors 4',
    'link rx_dropped 5',
    'link tx_dropped 6',
  ]);
  expect(parseKernelCounters(() => '', ['eth0'])).toEqual([]);
});

it("takes only the allowances from a NIC's statistics", () => {
  const text =
    'NIC statistics:\n     tx_timeout: 3\n     pps_allowance_exceeded: 41\n     conntrack_allowance_available: 9';
  expect(parseAllowances('ens5', text)).toEqual([
    { source: 'ethtool', name: 'pps_allowance_exceeded', device: 'ens5', value: 41 },
  ]);
});

it('cites what grew with the trouble, and not what has always grown', async () => {
  let seconds = 0;
  const watch = new CounterWatch(async () => [
    { source: 'tcp', name: 'RetransSegs', value: seconds * 10 },
    { source: 'conntrack', name: 'drop', value: Math.max(0, seconds - 170) * 2 },
  ]);
  for (; seconds <= 180; seconds += 60) await watch.noteQuiet(seconds * 1000);
  seconds = 200;
  expect(await watch.grown(190_000, 200_000)).toEqual([{ source: 'conntrack', name: 'drop', grewBy: 60, seconds: 80 }]);
});
