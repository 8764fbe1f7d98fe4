<script setup lang="ts">
import { computed } from 'vue'
import { api } from '../../api'
import { useLoad } from '../../load'
import { attempt } from '../../notices'
import { t } from '../../text'
import AppDialog from '../../ui/AppDialog.vue'
import LoadState from '../../ui/LoadState.vue'
import RemoveButton from '../../ui/RemoveButton.vue'
import ToggleSwitch from '../../ui/ToggleSwitch.vue'
import SkillReview from './SkillReview.vue'

type Kind = 'env' | 'domains'

const { id } = defineProps<{ id: string }>()
const emit = defineEmits<{ close: [] }>()
const detail = useLoad(() => api('get', '/api/skills/{id}', { id }))
const granted = computed(() => (detail.data?.lapsed ? undefined : detail.data?.grant) ?? { env: [], domains: [] })

const wanted = computed(() => {
  const { skill, review } = detail.data!
  const names: Record<Kind, string[]> = { env: [...skill.needs.env, ...skill.needs.optional_env], domains: review.domains }
  return (['env', 'domains'] as const).flatMap((kind) => [...new Set([...names[kind], ...granted.value[kind]])].map((name) => ({ kind, name })))
})

function grant(kind: Kind, name: string, on: boolean) {
  const names = on ? [...granted.value[kind], name] : granted.value[kind].filter((one) => one !== name)
  attempt(async () => (detail.data = await api('post', '/api/skills/{id}/grant', { id }, { ...granted.value, [kind]: names, hash: detail.data!.review.hash })))
}

const remove = async () => (await attempt(() => api('delete', '/api/skills/{id}', { id }))) && emit('close')
</script>

<template>
  <AppDialog wide :title="id" @close="$emit('close')">
    <LoadState v-slot="{ data }" :load="detail">
      <SkillReview :detail="data" />
      <template v-if="wanted.length">
        <h3 class="heading mt-5">{{ t('skills.grants') }}</h3>
        <ul class="rows">
          <li v-for="{ kind, name } in wanted" :key="name" class="row justify-between py-2 text-sm">
            {{ t(`skills.${kind}`, { name }) }}<ToggleSwitch :on="granted[kind].includes(name)" :label="name" @flip="grant(kind, name, $event)" />
          </li>
        </ul>
      </template>
    </LoadState>
    <template v-if="detail.data && !detail.data.skill.bundled" #actions><RemoveButton :name="id" @remove="remove" /></template>
  </AppDialog>
</template>
