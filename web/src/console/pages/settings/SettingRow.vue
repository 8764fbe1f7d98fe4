<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { computed, useId } from 'vue'
import { t, tOr } from '../../text'
import { asText, type Field } from './fields'

const { field } = defineProps<{ field: Field; label: string; hint: string }>()
const typed = defineModel<string>()
const id = useId()
const fixed = ['choice', 'switch'].includes(field.kind)
const text = computed({ get: () => typed.value ?? asText(field, field.value ?? (fixed ? field.default : null)), set: (text) => (typed.value = text) })
const kept = computed(() => field.is_set && typed.value === undefined)
const control = computed(() => ({ id, 'aria-describedby': `${id}-hint`, placeholder: asText(field, field.default) }))
</script>

<template>
  <div class="row">
    <div class="min-w-44 flex-1">
      <label :for="id" class="block text-sm font-medium">{{ label }}</label>
      <p :id="`${id}-hint`" class="hint leading-snug">{{ hint }}</p>
    </div>
    <input v-if="field.kind === 'switch'" v-model="text" v-bind="control" type="checkbox" true-value="true" false-value="false" class="size-4.5" />
    <div v-else class="flex w-full items-center gap-1 sm:w-72">
      <select v-if="field.kind === 'choice'" v-model="text" v-bind="control" class="field">
        <option v-for="choice in field.choices" :key="choice" :value="choice">{{ tOr(`settings.choices.${choice}`, choice) }}</option>
      </select>
      <template v-else-if="field.kind === 'secret'">
        <input v-model="text" v-bind="control" type="password" autocomplete="new-password" :placeholder="t(kept ? 'settings.secretSet' : 'settings.secretUnset')" class="field" />
        <AppButton v-if="kept" look="quiet" small @click="typed = ''">{{ t('settings.clear') }}</AppButton>
      </template>
      <textarea v-else-if="field.kind === 'list'" v-model="text" v-bind="control" :rows="text.split('\n').length" :placeholder="control.placeholder || t('settings.oneALine')" class="field resize-none py-2" />
      <input v-else v-model="text" v-bind="control" :inputmode="field.kind === 'number' ? 'decimal' : 'text'" spellcheck="false" class="field" :class="field.kind === 'json' && 'font-mono'" />
    </div>
  </div>
</template>
