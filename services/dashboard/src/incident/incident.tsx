import type { Incident, Path } from '@podpath/api/types';
import { UserCheck } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useParams } from 'react-router';
import { request, url, withQuery } from '../api/client.ts';
import { useGet, usePermissions } from '../api/queries.ts';
import { Confidence, Evidence, Fix, RuleLink } from '../finding/parts.tsx';
import { useUrlState } from '../lib/url-state.ts';
import { duration, moment, someOf } from '../lib/words.ts';
import { PacketPath } from '../path/packet-path.tsx';
import { describePath, questionFor } from '../path/question.ts';
import { ActionButton } from '../ui/action-button.tsx';
import { Badge } from '../ui/badge.tsx';
import { Select } from '../ui/form.tsx';
import { Card, PageHead, Prose, useTitle } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { When } from '../ui/time.tsx';
import { Blame } from './blame.tsx';
import { SilenceButton } from './silence-form.tsx';

/** Once it is over, the present would show a healthy cluster. */
function momentOf({ status, openedAt }: Incident): string | undefined {
  return status === 'resolved' ? openedAt : undefined;
}

function Actions({ incident }: { incident: Incident }): ReactNode {
  const path = url`/v1/incidents/${incident.id}/acknowledge`;
  const isAcknowledged = incident.acknowledgedAt !== null;
  return (
    <div className="row">
      <ActionButton
        className={isAcknowledged ? undefined : 'primary'}
        act={() => request(isAcknowledged ? 'DELETE' : 'POST', path)}
      >
        <UserCheck /> {isAcknowledged ? 'Unacknowledge' : 'Acknowledge'}
      </ActionButton>
      <SilenceButton cluster={incident.cluster} finding={incident.finding} />
    </div>
  );
}

function Fact({ name, children }: { name: string; children: ReactNode }): ReactNode {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

function Head({ incident }: { incident: Incident }): ReactNode {
  const { cluster, finding, openedAt, resolvedAt, acknowledgedAt, acknowledgedBy, silenced } = incident;
  useTitle(`${cluster.name}: ${finding.rule}`);
  const { respond } = usePermissions();
  return (
    <div className="incident-head">
      <div className="row">
        {resolvedAt ? <Badge state="resolved" /> : <Badge state={finding.severity} />}
        <Confidence finding={finding} />
        {acknowledgedAt && <Badge state="acknowledged" />}
        {silenced && <Badge state="silenced" />}
        <RuleLink finding={finding} />
      </div>
      <h1>
        <Prose text={finding.summary} />
      </h1>
      <dl className="facts">
        <Fact name="Cluster">
          <Link to={withQuery(url`/clusters/${cluster.name}`, { at: momentOf(incident) })}>{cluster.name}</Link>
        </Fact>
        {finding.nodes.length > 0 && <Fact name="At fault">{someOf(finding.nodes, 6)}</Fact>}
        <Fact name="Opened">
          <When time={openedAt} />
        </Fact>
        {resolvedAt && <Fact name="Lasted">{duration(Date.parse(resolvedAt) - Date.parse(openedAt))}</Fact>}
        {acknowledgedAt && (
          <Fact name="Acknowledged">
            <When time={acknowledgedAt} />
            {acknowledgedBy?.name && ` by ${acknowledgedBy.name}`}
          </Fact>
        )}
        {silenced && (
          <Fact name="Silenced until">
            <Link to="/silences">{moment(silenced.until)}</Link>
          </Fact>
        )}
        <Fact name="Impact">{finding.impact.summary}</Fact>
      </dl>
      {respond && !resolvedAt && <Actions incident={incident} />}
    </div>
  );
}

function PathCard({ incident }: { incident: Incident }): ReactNode {
  const state = useUrlState();
  const { impact, nodes } = incident.finding;
  const isExact = (path: Path): number => Number(questionFor(path)?.isExact);
  const paths = impact.examples.filter(questionFor).sort((one, other) => isExact(other) - isExact(one));
  const path = paths.find((candidate) => describePath(candidate) === state.get('path')) ?? paths[0];
  if (!path) return null;
  const picker = (
    <Select
      inline
      label="Failing path"
      value={describePath(path)}
      options={[...new Set(paths.map(describePath))].map((text) => [text, text])}
      onChange={(event) => state.set({ path: event.target.value })}
    />
  );
  return (
    <Card title="The packet's path" tools={picker}>
      <PacketPath cluster={incident.cluster.id} path={path} at={momentOf(incident)} suspects={nodes} />
    </Card>
  );
}

export function IncidentPage(): ReactNode {
  const { id = '' } = useParams();
  const query = useGet<Incident>(url`/v1/incidents/${id}`);
  return (
    <>
      {query.isLoadingError && <PageHead title="Incident" />}
      <Loaded query={query}>
        {(incident) => (
          <>
            <Head incident={incident} />
            <PathCard incident={incident} />
            <div className="columns">
              <Card title="The fix">
                <Fix finding={incident.finding} />
              </Card>
              <div className="stack roomy">
                <Blame incident={incident} />
                <Card title="Evidence">
                  <Evidence finding={incident.finding} />
                </Card>
              </div>
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}
