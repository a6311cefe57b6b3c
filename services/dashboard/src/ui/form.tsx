import type { UseMutationResult } from '@tanstack/react-query';
import { type ComponentProps, createContext, type FormEvent, type ReactNode, useContext, useId, useState } from 'react';
import { ApiError } from '../api/client.ts';
import { FieldError, fieldAt, LEFT_BLANK } from '../lib/field-error.ts';
import { isRepeatClick, useOnce } from './once.ts';
import { Failure } from './states.tsx';

/** A form's values by name, trimmed. What was left blank is absent. */
export type Values = Record<string, string | undefined>;

interface FormProps {
  action: UseMutationResult<unknown, Error, Values>;
  submit: string;
  danger?: boolean;
  cancel?(): void;
  children: ReactNode;
}

function valuesOf(form: HTMLFormElement): Values {
  return Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value).trim() || undefined]));
}

/** The mistake that a form shows at one of its fields, whose name is the `path`. */
const Mistake = createContext<FieldError | undefined>(undefined);

function mistakeIn(error: Error | null, names: string[]): FieldError | undefined {
  const fault = error instanceof ApiError ? error.fault : error;
  if (!(fault instanceof FieldError)) return undefined;
  const name = fieldAt(fault.path, names);
  return name ? new FieldError(name, fault.message) : undefined;
}

export function Form({ action, submit, danger, cancel, children }: FormProps): ReactNode {
  const start = useOnce(action);
  const [sent, setSent] = useState<{ names: string[]; blank?: string }>({ names: [] });

  function send(event: FormEvent<HTMLFormElement>): void {
    event.preventDefault();
    const values = valuesOf(event.currentTarget);
    const fields = [...event.currentTarget.querySelectorAll<HTMLInputElement>('.field input[name]')];
    // The browser's own check takes spaces for an answer.
    const blank = fields.find(({ name, required }) => required && values[name] === undefined);
    setSent({ names: fields.map(({ name }) => name), blank: blank?.name });
    if (blank) blank.focus();
    else start(values);
  }

  const mistake = sent.blank ? new FieldError(sent.blank, LEFT_BLANK) : mistakeIn(action.error, sent.names);
  const error = action.error instanceof ApiError ? (action.error.fault ?? action.error) : action.error;
  return (
    <form className="stack" onSubmit={send}>
      <Mistake value={mistake}>{children}</Mistake>
      {!mistake && <Failure error={error} />}
      <div className="row">
        <button
          type="submit"
          className={danger ? 'danger' : 'primary'}
          aria-busy={action.isPending}
          onClick={(event) => isRepeatClick(event) && event.preventDefault()}
        >
          {submit}
        </button>
        {cancel && !action.isPending && (
          <button type="button" onClick={(event) => isRepeatClick(event) || cancel()}>
            Cancel
          </button>
        )}
      </div>
    </form>
  );
}

export function Field({
  label,
  hint,
  ...input
}: { label: string; hint?: ReactNode } & ComponentProps<'input'>): ReactNode {
  const id = useId();
  const mistake = useContext(Mistake);
  const message = mistake?.path === input.name ? mistake?.message : undefined;
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <input
        id={id}
        aria-describedby={[message && `${id}-mistake`, hint && `${id}-hint`].filter(Boolean).join(' ') || undefined}
        aria-invalid={message ? true : undefined}
        autoComplete="off"
        autoCapitalize="off"
        spellCheck={false}
        {...input}
      />
      {message && (
        <small id={`${id}-mistake`} className="mistake" role="alert">
          {message}
        </small>
      )}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

interface SelectProps extends ComponentProps<'select'> {
  label: string;
  options: (readonly [value: string, text: string])[];
  /** In a toolbar, the label stands beside the choice. */
  inline?: boolean;
}

export function Select({ label, options, inline, ...select }: SelectProps): ReactNode {
  const id = useId();
  return (
    <div className={inline ? 'field inline' : 'field'}>
      <label htmlFor={id}>{label}</label>
      <select id={id} {...select}>
        {options.map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}

interface ChoicesProps<Choice extends string> {
  label: string;
  choices: readonly Choice[];
  chosen: Choice | undefined;
  choose(choice: Choice): void;
  show?(choice: Choice): ReactNode;
}

/** A row of buttons, of which one is pressed. */
export function Choices<Choice extends string>({
  label,
  choices,
  chosen,
  choose,
  show,
}: ChoicesProps<Choice>): ReactNode {
  return (
    <fieldset className="choices" aria-label={label}>
      {choices.map((choice) => (
        <button type="button" key={choice} aria-pressed={choice === chosen} onClick={() => choose(choice)}>
          {show?.(choice) ?? choice}
        </button>
      ))}
    </fieldset>
  );
}
