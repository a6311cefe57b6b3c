import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { CAPTURE_NAMES, capture } from '../testing/index.ts';
import { commandInContext, diagnosisInContext, isContextName } from './context.ts';
import { sh } from './shell.ts';

it.each([
  'kubectl@ get nodes',
  'helm@ upgrade cilium cilium/cilium',
  'kubectl@ get x 2>&1 | jq . | kubectl@ replace --filename=-',
  'kubectl@ get pods | head -n 3 | xargs -r -L 1 kubectl@ logs',
  'for pod in $(kubectl@ get pods); do kubectl@ delete "$pod" && echo kubectl; done',
  'old="$(kubectl@ get x -o \'jsonpath={.a})\')" timeout 20 kubectl@ wait x',
  'if ! kubectl@ get x; then (kubectl@ create x); fi',
  'echo `kubectl@ get x` kubectl',
  'kubectl@ describe node kubectl',
  'kubectl@ exec pod/a -- cilium status',
  "kubectl@ annotate x 'a=; kubectl delete' \"b=| kubectl x\" 'it'\\''s; kubectl x' \\; kubectl",
  'kubectl@ apply -f - <<END\nkubectl: text\nEND\nkubectl@ get x',
  'timeout 5 grep kubectl file > kubectl # ; kubectl x',
  'kubectl --context=other get x',
])('names the context at each @ of %s', (marked) => {
  const expected = marked.replaceAll('helm@', 'helm --kube-context=prod').replaceAll('@', ' --context=prod');
  expect(commandInContext(marked.replaceAll('@', ''), 'prod')).toBe(expected);
});

it('leaves a real shell with the same arguments, whatever the context and the values hold', () => {
  const pieces = ['kubectl', 'helm', ' ', "'", '"', '`', '$(', ')', '|', ';', '\\', '#', '$&', '<<', 'ü'];
  const text = fc.array(fc.constantFrom(...pieces), { minLength: 1 }).map((parts) => parts.join(''));
  const property = fc.property(text, text, (context, value) => {
    const line = commandInContext(sh`kubectl get ${value} | { cat; helm list ${value}; }`, context);
    const input = `kubectl() { printf '%s\\n' "$@"; }; helm() { kubectl "$@"; }\n${line}`;
    const { stdout } = spawnSync('/bin/sh', [], { input, encoding: 'utf8', env: { PATH: '/usr/bin:/bin' } });
    expect(stdout.split('\n')).toEqual([
      `--context=${context}`,
      'get',
      value,
      `--kube-context=${context}`,
      'list',
      value,
      '',
    ]);
  });
  fc.assert(property, { numRuns: 40 });
});

it("reaches every kubectl and helm command of every capture's diagnosis, and changes nothing else", () => {
  const commands = CAPTURE_NAMES.flatMap((name) => {
    const plain = capture(name).diagnose();
    const named = diagnosisInContext(plain, 'prod');
    expect(JSON.parse(JSON.stringify(named).replaceAll(/ --(kube-)?context=prod/g, ''))).toEqual(plain);
    const steps = named.findings.flatMap(({ fix }) => fix).filter(({ runOn }) => runOn !== 'nodes');
    return [
      ...steps.flatMap((step) => [...step.commands, ...(step.undo ?? [])]),
      ...named.notChecked.map(({ collect }) => collect),
    ];
  });
  expect(commands.filter((line) => line.includes('kubectl --context=prod ')).length).toBeGreaterThan(20);
  expect(commands.filter((line) => /\b(kubectl|helm) (?!--(kube-)?context=prod )/.test(line))).toEqual([]);
});

it('takes the names that clouds give, and none that would break a line', () => {
  expect(['arn:aws:eks:eu-west-1:1:cluster/prod', 'admin@my cluster'].every(isContextName)).toBe(true);
  expect(['', 'a\nb', 'a\u001b[2J', 'a'.repeat(513)].some(isContextName)).toBe(false);
});
