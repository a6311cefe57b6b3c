// Real rule sets, loaded into a kernel, listed by the real iptables, and read back.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readInput } from '@podpath/snapshot/input';
import { expect, it } from 'vitest';
import { LAB_PATH } from '../lab/sandbox/namespace.ts';
import { describeWith } from '../support/requirements.ts';

const MORE_RULES = `*filter
-A INPUT -i lo -j ACCEPT
-A INPUT ! -s 10.0.0.0/8 -p udp -m udp --dport 8472 -j DROP
-A INPUT -p tcp -m multiport --dports 80,6000:6010 -m state --state NEW -j REJECT --reject-with tcp-reset
-A INPUT -m addrtype ! --dst-type LOCAL -g KUBE-FORWARD
-A INPUT -s 10.1.1.1/32 ! -i eth+
-A INPUT -m limit --limit 5/min -j DROP
COMMIT
`;

async function rulesAfter(dump, commands) {
  const script = [
    'iptables-restore --noflush',
    ...commands.map((command) => `echo "root@a:~# ${command}"; ${command}`),
  ];
  const options = { input: dump, env: { PATH: LAB_PATH } };
  const bytes = execFileSync('unshare', ['--net', 'sh', '-ec', script.join('\n')], options);
  const { capture } = await readInput([{ name: 'paste', bytes }]);
  const rules = capture.nodes
    .get('a')
    .facts.iptables.flatMap(({ table, name, rules }) => rules.map((rule) => `${table} ${name} ${rule}`));
  // `iptables-save` quotes a comment only if it must, and names DNAT's protocol match, which matches every packet.
  return rules.map((rule) => rule.replaceAll('"', '').replace(/-m (?:tcp|udp) -j/, '-j')).sort();
}

describeWith({ root: true, programs: ['unshare', 'iptables'] }, '`iptables -nvL` of each table', () => {
  it('gives the rules of `iptables-save`, and marks the one that it cannot translate', async () => {
    const dump = readFileSync(
      join(import.meta.dirname, '../incidents/captures/multicloud/nodes/vps-001/iptables-save.txt'),
      'utf8',
    );
    // Counters of nfacct are made by kube-proxy, and a new namespace has none.
    const loadable = dump.replace(/ -m nfacct --nfacct-name +\S+/g, '') + MORE_RULES;
    const listings = ['iptables -vnxL --line-numbers', 'iptables -t nat -nvL', 'iptables -t mangle -nvL'];

    const saved = await rulesAfter(loadable, ['iptables-save']);

    expect(saved.length).toBeGreaterThan(40);
    expect(await rulesAfter(loadable, listings)).toEqual(
      saved.map((rule) => rule.replace('-m limit --limit 5/min', '-m unlisted')).sort(),
    );
  });
});
