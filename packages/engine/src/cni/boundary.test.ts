import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { CNI_FIREWALLS, knownDevice } from './known.ts';
import { CNIS } from './list.ts';
import { unmodelled } from './unmodelled/index.ts';

const SOURCE = new URL('..', import.meta.url);
const NAMES = CNIS.filter((cni) => cni !== unmodelled).map(({ id }) => id);
/** Parts of CNIs' devices, settings and resources in which the CNI's id does not appear. */
const PARTS = [
  'canal',
  'cali[-[]',
  'felix',
  'aws-node(?!-termination)',
  'AWS_VPC',
  'ippool',
  'blockaffinity',
  'lxc[[|)]',
];
const MENTIONS_CNI = new RegExp([...NAMES, ...PARTS].join('|'), 'i');

/** A string or a regular expression without a space is a name that code matches. One with spaces is a sentence. */
const LITERAL = /'[^'\s]+'|`[^`\s]+`|(?<=[(=,:[] ?|^\s+)\/[^/*\s]\S*\//gm;
const SENTENCE = /"[^"\n]* [^"\n]*"|(?<=[\s([])'[^'\n]* [^'\n]*'/g;
const COMMENT = /\/\*\*[\s\S]*?\*\/|^\s*\/\/.*$/gm;
const ASKS_FOR_NAME =
  /\b(title|maker) [!=]==|\b(title|maker)\.(includes|startsWith)|\.subnetEnv\(|\.\.\/cni\/(?!index\.ts)/g;

function breachesIn(source: string) {
  const code = source.replace(COMMENT, '');
  const literals = code.replace(SENTENCE, '').match(LITERAL) ?? [];
  const belongsToCni = (literal: string) => {
    const text = literal.slice(1, -1);
    const device = knownDevice(text);
    return MENTIONS_CNI.test(text) || CNI_FIREWALLS.chains.test(text) || (device?.kind && !device.isCommon);
  };
  const asked = code.match(ASKS_FOR_NAME) ?? [];
  return [...literals.filter(belongsToCni), ...asked];
}

describe('code outside the folders of the CNIs', () => {
  it.each([
    "if (cni.title === 'Calico') return;",
    "const config = configMap(view, 'cilium-config');",
    "node.annotation('flannel.alpha.coreos.com/public-ip');",
    "resourcesOf(view, 'IPPool');",
    "node.link('kube-bridge');",
    'const POD_LINK = /^(veth|cali[0-9a-f]{11})/;',
    "chain.name === 'AWS-SNAT-CHAIN-0';",
    "import { calico } from '../cni/calico/index.ts';",
  ])('may not say %s', (line) => {
    expect(breachesIn(line)).not.toEqual([]);
  });

  it('reads only the model', () => {
    const files = readdirSync(SOURCE, { recursive: true, encoding: 'utf8' }).filter(
      (file) => /(?<!\.test)\.ts$/.test(file) && !/^cni\/|(^|\/)testing\//.test(file),
    );
    const breaches = files.flatMap((file) =>
      breachesIn(readFileSync(new URL(file, SOURCE), 'utf8')).map((breach) => `${file}: ${breach}`),
    );
    expect(files.length).toBeGreaterThan(100);
    // That one is the `cilium` program, which takes a context as kubectl and helm do.
    expect(breaches).toEqual(["fixes/context.ts: 'cilium'"]);
  });
});
