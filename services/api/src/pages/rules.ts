// /docs/rules: a page for each rule, drawn from its metadata. Every finding links to one.
import { RULE_GROUPS, type RuleMetadata, ruleCatalogue } from '@podpath/engine';
import { html } from 'hono/html';
import { codeList, docsPage, type Html, prose } from './layout.ts';

function rulesIn(group: string): RuleMetadata[] {
  return ruleCatalogue.filter((rule) => rule.group === group);
}

function section(heading: string, body: Html | false): Html {
  return html`${body && html`<h2>${heading}</h2>${body}`}`;
}

/** With `unknownId`, it stands in for a page that does not exist. */
export function ruleIndex(unknownId?: string): Html {
  const groups = Object.entries(RULE_GROUPS);
  const row = ({ id, title }: RuleMetadata): Html =>
    html`<li><a href="/docs/rules/${id}"><code>${id}</code></a><span>${prose(title)}</span></li>`;
  const lead = unknownId
    ? html`There is no rule <code>${unknownId}</code>. These are the rules of this version.`
    : 'Each finding comes from one of these. Where several fit, podpath reports the one whose fix clears the others.';
  return docsPage(
    'Rules',
    html`${groups.map(([group, name]) => html`<a href="#${group}">${name}</a>`)}`,
    html`<p class="lead">${lead}</p>
    ${groups.map(([group, name]) => html`<h2 id="${group}">${name}</h2><ul class="card rule-list">${rulesIn(group).map(row)}</ul>`)}`,
  );
}

export function rulePage(id: string): Html | undefined {
  const rule = ruleCatalogue.find((candidate) => candidate.id === id);
  if (!rule) return undefined;
  const { title, group, firesWhen, remedy, lookAlikes, needs, uses = {}, causedByUpgradeOf } = rule;
  const siblings = rulesIn(group).map(
    (other) =>
      html`<a href="/docs/rules/${other.id}" aria-current="${other === rule ? 'page' : 'false'}">${other.id}</a>`,
  );
  const factList = (list: typeof needs): Html | false => {
    const items = Object.entries(list).map(([source, names]) => html`<li>From the ${source}: ${codeList(names)}</li>`);
    return items.length > 0 && html`<ul>${items}</ul>`;
  };
  const harmless = lookAlikes.map((text) => html`<li>${prose(text)}</li>`);
  return docsPage(
    title,
    html`${siblings}`,
    html`<p class="lead"><code>${id}</code> · <a href="/docs/rules#${group}">${RULE_GROUPS[group]}</a></p>
    ${section('Fires when', html`<p>${prose(firesWhen)}</p>`)}
    ${section('The fix', html`<p>${prose(remedy)}</p>`)}
    ${section('Healthy look-alikes', harmless.length > 0 && html`<ul>${harmless}</ul>`)}
    ${section('Facts that it needs', factList(needs))}
    ${section('Facts that it reads where collected', factList(uses))}
    ${section('Upgrades that can cause it', causedByUpgradeOf.length > 0 && html`<p>${codeList(causedByUpgradeOf)}</p>`)}`,
  );
}
