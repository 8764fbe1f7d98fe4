<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { Plus } from 'lucide-vue-next'
import { computed, ref } from 'vue'
import { api, type Shapes } from '../../api'
import { attempt } from '../../notices'
import { t } from '../../text'
import RemoveButton from '../../ui/RemoveButton.vue'
import { changesOf, type Typed } from './fields'
import { fieldText, tableName } from './labels'
import SettingRow from './SettingRow.vue'

const { group } = defineProps<{ group: Shapes['SettingGroup'] }>()
const emit = defineEmits<{ saved: [form: Shapes['SettingsForm']] }>()
const typed = ref<Typed>({})
const newName = ref<string>()
const isNew = group.entry === ''
const prefix = computed(() => [group.table, newName.value ?? group.entry].filter(Boolean).join('.'))
const editing = computed(() => newName.value !== undefined || Object.keys(typed.value).length > 0)

function reset() {
  typed.value = {}
  newName.value = undefined
}

async function apply(changes: () => Record<string, unknown>) {
  if (await attempt(async () => emit('saved', await api('patch', '/api/settings', {}, { changes: changes() })), t('settings.saved'))) reset()
}

const save = () => apply(() => Object.fromEntries(changesOf(group.fields, typed.value).map(([name, value]) => [[prefix.value, name].filter(Boolean).join('.'), value])))
</script>

<template>
  <button v-if="isNew && !editing" class="item w-full justify-center rounded-2xl border border-dashed py-3 text-muted" @click="newName = ''">
    <Plus :size="15" />{{ t('settings.add', { name: tableName(group.table) }) }}
  </button>
  <form v-else class="card divide-y" @submit.prevent="save">
    <div class="flex min-h-12 items-center justify-between pr-2 pl-4">
      <h2 class="text-sm font-semibold">{{ tableName(group.table) }}<template v-if="group.entry"> · {{ group.entry }}</template></h2>
      <RemoveButton v-if="group.entry" :name="group.entry" @remove="apply(() => ({ [prefix]: null }))" />
    </div>
    <label v-if="isNew" class="row justify-between text-sm font-medium">{{ t('settings.name') }}<input v-model="newName" required pattern="[\w\-]+" class="field font-normal sm:w-72" /></label>
    <SettingRow v-for="field in group.fields" :key="field.name" v-model="typed[field.name]" :field v-bind="fieldText(group.table, field)" />
    <div v-if="editing" class="sticky bottom-0 flex justify-end gap-2 rounded-b-2xl bg-surface px-4 py-3">
      <AppButton look="quiet" small @click="reset">{{ t('app.discard') }}</AppButton>
      <AppButton type="submit" look="accent" small :disabled="!Object.keys(typed).length">{{ t('app.save') }}</AppButton>
    </div>
  </form>
</template>
