import { describe, expect, it } from 'vitest';
import { lines } from '../testing/captures.ts';
import { IncompleteError, parseIpsets, parseIptablesSave, parseIpvs, parseNftRuleset } from './index.ts';

describe('iptables-save', () => {
  it('keeps rules in order, without counters', () => {
    const dump = lines(
      '*filter',
      ':FORWARD DROP [7:420]',
      ':mine - [0:0]',
      '[3:180] -A FORWARD -j mine',
      '-A FORWARD',
      'COMMIT',
    );
    expect(parseIptablesSave(dump)).toEqual([
      { table: 'filter', name: 'FORWARD', policy: 'DROP', rules: ['-j mine', ''] },
      { table: 'filter', name: 'mine', rules: [] },
    ]);
  });

  it('does not take a table that it cannot show for an empty one', () => {
    expect(() => parseIptablesSave("# Table `nat' is incompatible, use 'nft' tool.")).toThrow(IncompleteError);
  });
});

describe('nft list ruleset', () => {
  const ruleset = lines(
    'table ip filter {',
    '  chain FORWARD {',
    '    type filter hook forward priority filter; policy drop;',
    '  }',
    '}',
    'table inet wall { # progname firewalld',
    '  flags dormant,owner',
    '  ct helper ftp {',
    '    type "ftp" protocol tcp',
    '  }',
    '  set banned { # handle 2',
    '    typeof ip saddr',
    '    flags dynamic,timeout',
    '    elements = { 192.0.2.9 timeout 1h expires 59m3s, 192.0.2.1 counter packets 1 bytes 60,',
    '                 192.0.2.5 comment "a, b" }',
    '  }',
    '  chain through {',
    '    type filter hook forward priority filter + 10; policy accept;',
    '    ip saddr { 10.0.0.1,',
    '               10.0.0.2 } counter packets 4 bytes 240 drop comment "}  counter packets 1 bytes 1" # handle 9',
    '  }',
    '}',
  );

  it('reads native tables only, without counters and ages', () => {
    const table = { family: 'inet', table: 'wall', dormant: true };
    expect(parseNftRuleset(ruleset)).toEqual([
      {
        ...table,
        kind: 'set',
        name: 'banned',
        type: 'ip saddr',
        flags: ['dynamic', 'timeout'],
        elements: ['192.0.2.1', '192.0.2.5', '192.0.2.9'],
      },
      {
        ...table,
        kind: 'chain',
        name: 'through',
        hook: { type: 'filter', hook: 'forward', priority: 10, policy: 'accept' },
        rules: ['ip saddr { 10.0.0.1, 10.0.0.2 } counter drop comment "}  counter packets 1 bytes 1"'],
      },
    ]);
  });

  it("keeps a native table that has the name of one of iptables'", () => {
    expect(parseNftRuleset(ruleset.replace('FORWARD', 'forward'))[0]).toMatchObject({
      table: 'filter',
      name: 'forward',
    });
  });
});

describe('ipset save', () => {
  it('keeps what decides a match', () => {
    const dump = lines(
      'create s hash:net timeout 0',
      'add s 10.2.0.0/16 timeout 9 comment "nomatch"',
      'add s 10.1.0.0/16 nomatch',
    );
    expect(parseIpsets(dump)).toEqual([
      { name: 's', type: 'hash:net', members: ['10.1.0.0/16 nomatch', '10.2.0.0/16'] },
    ]);
  });
});

describe('ipvsadm -Ln', () => {
  it('reads IPv6, and leaves out connections and marks', () => {
    const table = lines(
      'UDP  [fd00::a]:53 rr',
      '  -> [fd01::2]:53 Masq 1 4 2',
      'FWM  1 rr',
      '  -> 10.0.0.1:0 Route 1 0 0',
    );
    expect(parseIpvs(table)).toEqual([
      { protocol: 'udp', address: 'fd00::a', port: 53, backends: [{ address: 'fd01::2', port: 53, weight: 1 }] },
    ]);
  });
});
