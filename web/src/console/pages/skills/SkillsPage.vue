<script setup lang="ts">
import { ref } from 'vue'
import { t } from '../../text'
import ChoiceBar from '../../ui/ChoiceBar.vue'
import PageShell from '../../ui/PageShell.vue'
import ServerList from './ServerList.vue'
import SkillList from './SkillList.vue'

const TABS = ['title', 'servers'] as const
const tab = ref<(typeof TABS)[number]>('title')
</script>

<template>
  <PageShell :title="t('skills.title')" :about="t('skills.about')">
    <template #actions><ChoiceBar v-model="tab" :choices="TABS" :name="(name) => t(`skills.${name}`)" /></template>
    <ServerList v-if="tab === 'servers'" />
    <SkillList v-else />
  </PageShell>
</template>
